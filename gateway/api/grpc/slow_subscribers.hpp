#pragma once

#include <algorithm>
#include <map>
#include <set>

#include "core/topic.hpp"
#include "gateway/base/clock.hpp"

namespace ramen {

/// The transistor subscribers that have a backlog. Publishers wait for each for up to a second, which matches their
/// pace to one that reads steadily, and leaves one that does not to overflow.
class SlowSubscribers {
 public:
  /// `topics` stands for the subscriber, and must last until it is marked as not behind.
  void mark(const TopicSet& topics, bool is_behind) {
    if (is_behind) {
      behind_since_.try_emplace(&topics, instant_now());
    } else {
      behind_since_.erase(&topics);
    }
  }

  bool must_wait(const std::set<std::string>& published_topics) const {
    return std::ranges::any_of(behind_since_, [&](const auto& subscriber) {
      return instant_now() < subscriber.second + std::chrono::seconds(1) &&
             std::ranges::any_of(published_topics, [&](const auto& topic) { return subscriber.first->covers(topic); });
    });
  }

 private:
  std::map<const TopicSet*, Instant> behind_since_;
};

}  // namespace ramen
