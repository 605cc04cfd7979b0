#pragma once

#include <set>
#include <string>
#include <utility>

#include "core/rate_limiter.hpp"

namespace ramen {

/// When everyone on a topic comes or types at once, telling each of each would take the square of their number. This
/// holds one loop's frames of that kind to a rate for each topic.
class StormLimit {
 public:
  bool allows(std::string_view topic, std::size_t listeners, Time now) {
    return frames_.use(topic, now.time_since_epoch(), std::min(listeners, most_at_once)) == Duration();
  }

  /// The same for a change of presence, whose listeners must hear if one was left out.
  bool allows_change(std::string_view topic, std::size_t listeners, Time now) {
    if (allows(topic, listeners, now)) return true;
    stale_.emplace(topic);
    return false;
  }

  /// The topics that have had a change left out, at most once a second.
  std::set<std::string> take_stale(Time now) {
    if (stale_.empty() || std::chrono::abs(now - taken_at_) < std::chrono::seconds(1)) return {};
    taken_at_ = now;
    return std::exchange(stale_, {});
  }

 private:
  static constexpr std::size_t most_at_once = 500'000;

  RateLimiter frames_{{most_at_once, std::chrono::seconds(10)}};
  std::set<std::string> stale_;
  Time taken_at_;
};

}  // namespace ramen
