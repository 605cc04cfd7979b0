#pragma once

#include <deque>
#include <span>

#include "node.hpp"
#include "published.hpp"

namespace ramen::test::simulation {

// Few of each, so that messages often meet.
inline constexpr std::array user_names{"alice", "bob", "carol"};
inline constexpr std::array device_names{"phone", "tablet"};
inline constexpr std::array topic_names{"a", "a/x", "a/y", "b"};

/// A backend that publishes at random, in a mix that is its own.
class Publisher {
 public:
  explicit Publisher(World& world);

  /// Those that it publishes to.
  std::span<const char* const> users() const { return std::span(user_names).first(users_); }

  /// One request, on any loop.
  void publish(Node& node);

  /// The messages that the last commit accepted, in its order. They last as long as the publisher.
  std::vector<const Published*> take_accepted();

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
  std::deque<Published> published_;  ///< By index.
  std::vector<std::shared_ptr<const Message>> uncommitted_;
};

}  // namespace ramen::test::simulation
