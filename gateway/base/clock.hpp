#pragma once

#include "core/time.hpp"

namespace ramen {

/// For deadlines, which must not move when the wall clock is set.
using Instant = std::chrono::steady_clock::time_point;

/// How often each loop serves its deadlines.
inline constexpr std::chrono::milliseconds tick_interval{100};

inline Instant instant_now() {
  return std::chrono::steady_clock::now();
}

inline Time time_now() {
  return std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now());
}

/// Lets something happen at most once in a period, such as a sweep or a line in the log.
class Interval {
 public:
  explicit Interval(Duration period) : period_(period) {}

  /// True the first time, and then once a period has passed since it was last true.
  bool is_due(Instant now) {
    if (now < next_) return false;
    next_ = now + period_;
    return true;
  }

  /// Makes it due at once.
  void reset() { next_ = Instant::min(); }

 private:
  Duration period_;
  Instant next_ = Instant::min();
};

}  // namespace ramen
