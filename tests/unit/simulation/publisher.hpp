#pragma once

#include <deque>
#include <span>
#include <variant>

#include "node.hpp"
#include "published.hpp"

namespace ramen::test::simulation {

/// A backend that publishes at random, in a mix that is its own.
class Publisher {
 public:
  explicit Publisher(World& world);

  /// Those that it publishes to.
  std::span<const char* const> users() const { return std::span(user_names).first(users_); }

  /// One request, on any loop.
  void publish(Node& node);

  /// Withdraws a recent message, if it was accepted.
  void withdraw(Node& node);

  /// What the last commit accepted, in its order. The messages last as long as the publisher.
  std::vector<std::variant<const Published*, Recall>> take_accepted();

  /// Null if there is none.
  Published* pick_recent();

  void on_node_end() { uncommitted_.clear(); }

 private:
  void address(Published& draft);
  Publication compose();

  World& world_;
  std::size_t users_;
  std::size_t topic_odds_;
  std::size_t dedup_odds_;
  std::size_t brief_odds_;
  bool has_defaults_;
  std::size_t once_odds_;
  std::size_t fallback_odds_;
  std::deque<Published> published_;  ///< By index.
  std::vector<Publication> uncommitted_;
};

}  // namespace ramen::test::simulation
