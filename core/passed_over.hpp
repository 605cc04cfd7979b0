#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/encoding.hpp"
#include "core/message.hpp"

namespace ramen {

/// The user's messages that have left one device without an ack, and so are still kept for the user. A replay takes any
/// other that the device has passed for acknowledged. A mailbox drops a lane's oldest, so a few ranges hold them.
class PassedOver {
 public:
  bool has(Position position, std::size_t lane) const {
    return std::ranges::any_of(ranges_,
                               [&](const Range& each) { return each.has(position) && (each.lanes >> lane & 1U) != 0; });
  }

  /// In whichever lane.
  bool may_have(Position position) const {
    return std::ranges::any_of(ranges_, [position](const Range& each) { return each.has(position); });
  }

  /// One that `is_oldest` in its lane joins the range of the last such, unless there has been an ack since.
  void add(const Message& message, std::size_t lane, bool is_oldest, Time now) {
    constexpr std::size_t most_ranges = 64;
    const Range added{message.position, message.position, message.expires_at, static_cast<std::uint8_t>(1U << lane),
                      is_oldest};
    const auto open =
        std::ranges::find_if(ranges_, [&](const Range& each) { return each.is_open && each.lanes == added.lanes; });
    if (is_oldest && open != ranges_.end()) return open->widen(added);
    expire(now);
    ranges_.push_back(added);
    if (ranges_.size() <= most_ranges) return;
    // At worst, a new device then gets what this one has acknowledged.
    ranges_[1].widen(ranges_[0]);
    ranges_.erase(ranges_.begin());
  }

  void on_ack() {
    for (Range& each : ranges_) each.is_open = false;
  }

  void expire(Time now) {
    std::erase_if(ranges_, [now](const Range& each) { return each.expires_at <= now; });
  }

  friend void layout(auto& io, encoding::Is<PassedOver> auto& passed_over) { io(passed_over.ranges_); }

 private:
  struct Range {
    bool has(Position position) const { return first <= position && position <= last; }

    void widen(const Range& other) {
      first = std::min(first, other.first);
      last = std::max(last, other.last);
      expires_at = std::max(expires_at, other.expires_at);
      lanes |= other.lanes;
    }

    friend void layout(auto& io, encoding::Is<Range> auto& range) {
      io(range.first, range.last, range.expires_at, range.lanes, range.is_open);
    }

    Position first = 0;
    Position last = 0;
    Time expires_at;
    std::uint8_t lanes = 0;  ///< A bit for each.
    bool is_open = false;
  };

  std::vector<Range> ranges_;
};

}  // namespace ramen
