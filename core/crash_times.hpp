#pragma once

#include <algorithm>
#include <vector>

#include "core/message_id.hpp"

namespace ramen {

/// The times of which it is unknown what a device was sent, because its gateway crashed while it was connected.
struct CrashTimes {
  struct Span {
    Time from;   ///< What had left its mailbox by then was saved.
    Time until;  ///< When the crash was noticed.
  };

  /// Past a few, the oldest two become one.
  void add(Span span) {
    constexpr std::size_t most = 4;
    spans.push_back(span);
    if (spans.size() <= most) return;
    spans[1].from = spans[0].from;
    spans.erase(spans.begin());
  }

  /// Whether the message was pending in one of them. `ended_at` is `never` if it still is.
  bool may_have_sent(const MessageId& id, Time ended_at) const {
    const Time published_at = id.time().value_or(Time());
    return std::ranges::any_of(spans,
                               [&](const Span& each) { return published_at <= each.until && ended_at > each.from; });
  }

  std::vector<Span> spans;
};

}  // namespace ramen
