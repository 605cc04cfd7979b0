#pragma once

#include <algorithm>
#include <cstdint>

#include "core/limits.hpp"

namespace ramen {

/// Judges a client whose mailbox is past its bounds. One that reads fast enough loses nothing, because its publishers
/// wait for it. One that does not would hold them up for everyone, and so overflows.
class Pace {
 public:
  /// By this much any reading client's mailbox may pass its bounds, and no publisher waits.
  static constexpr std::size_t slack_bytes = mib;
  static constexpr std::int64_t bytes_in_a_second = 512 * kib;

  void on_taken(std::size_t bytes) {
    // Each message is work for the client, however small.
    credit_ = std::min(credit_ + static_cast<std::int64_t>(bytes) + 256, most_credit);
  }

  void on_waited(Duration time) {
    credit_ -= bytes_in_a_second * (time / std::chrono::milliseconds(1)) / 1000;
    is_too_slow_ = is_too_slow_ || credit_ <= 0;
  }

  /// It stays so until it has been sent everything.
  bool is_too_slow() const { return is_too_slow_; }
  void give_up() { is_too_slow_ = true; }

  bool holds_publishers = false;

 private:
  static constexpr std::int64_t most_credit = 2 * bytes_in_a_second;

  bool is_too_slow_ = false;
  std::int64_t credit_ = most_credit;
};

/// For how long a user's clients may yet hold publishers back. It outlasts their connections, or reconnecting would
/// renew it.
class HoldAllowance {
 public:
  bool is_spent(Time now) const { return refilled_at_ > now + whole * refill_ratio; }
  void spend(Duration time, Time now) { refilled_at_ = std::max(refilled_at_, now) + time * refill_ratio; }

  /// Publishers have waited for a client that then overflowed after all.
  void forfeit(Time now) { refilled_at_ = now + whole * refill_ratio + std::chrono::minutes(1); }

 private:
  static constexpr Duration whole = std::chrono::seconds(30);
  static constexpr int refill_ratio = 10;  ///< So many seconds give one back.

  Time refilled_at_;
};

}  // namespace ramen
