#pragma once

#include <deque>
#include <span>
#include <variant>

#include "node.hpp"
#include "retained_model.hpp"

namespace ramen::test::simulation {

/// A backend that publishes at random, in a mix that is its own.
class Publisher {
 public:
  explicit Publisher(World& world);

  /// Those that it publishes to.
  std::span<const char* const> users() const { return std::span(user_names).first(users_); }

  bool retains() const { return retain_odds_ != 0; }

  /// One request, on any loop. Any `topic` is that of all its messages.
  void publish(Node& node, std::string_view topic = {});

  /// Withdraws a recent message, if it was accepted.
  void withdraw(Node& node);

  /// Gives it what the commit under way has accepted.
  void tell_committed(RetainedModel& retained);

  /// What the last commit accepted, in its order. The messages last as long as the publisher.
  std::vector<std::variant<const Published*, Recall>> take_accepted();

  /// Null if there is none.
  Published* pick_recent();

  void on_node_end() { uncommitted_.clear(); }

 private:
  void sort_uncommitted();
  void address(Published& draft);
  Publication compose(std::string_view topic);

  World& world_;
  std::size_t users_;
  std::size_t topic_odds_;
  std::size_t dedup_odds_;
  std::size_t brief_odds_;
  bool has_defaults_;
  std::size_t once_odds_;
  std::size_t fallback_odds_;
  std::size_t retain_odds_;          ///< Of a topic's message not being retained. 0 if none is.
  std::deque<Published> published_;  ///< By index.
  std::vector<Publication> uncommitted_;
};

}  // namespace ramen::test::simulation
