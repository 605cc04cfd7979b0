#pragma once

#include <cstdint>
#include <string_view>

#include "core/text.hpp"
#include "core/time.hpp"

namespace ramen {

/// `count` in each `period`, all of which may come at once. A count of 0 is no limit.
struct Rate {
  std::uint64_t count = 0;
  Duration period{};
};

/// Holds each key to a rate. It remembers only the keys that have been used within about a period.
class RateLimiter {
 public:
  explicit RateLimiter(Rate rate) : rate_(rate) {}

  /// Counts `uses` and returns zero; or, over the rate, counts nothing and returns how long to wait.
  /// `now` is on a clock that never goes back.
  Duration use(std::string_view key, std::chrono::nanoseconds now, std::uint64_t uses = 1);

  /// Whether so many could ever come at once.
  bool can_allow(std::uint64_t uses) const { return rate_.count == 0 || uses <= rate_.count; }

  std::size_t key_count() const { return rested_at_.size(); }

 private:
  Rate rate_;
  TextMap<std::chrono::nanoseconds> rested_at_;  ///< When each key will have its whole allowance again.
  std::size_t sweep_at_size_ = 1024;
};

}  // namespace ramen
