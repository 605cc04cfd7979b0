#pragma once

#include <chrono>

namespace ramen {

using Duration = std::chrono::microseconds;

/// Wall-clock time, because expiry must mean the same after a restart. `core` never reads a clock.
using Time = std::chrono::sys_time<Duration>;

inline constexpr Time never = Time::max();

inline std::chrono::seconds::rep unix_seconds(Time time) {
  return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
}

}  // namespace ramen
