#pragma once

#include "core/retained_reading.hpp"
#include "core/shared/records.hpp"

namespace ramen::shared {

// The log of each of a retained message's prefixes takes it, held or not. So a device's gain and what it gets live are
// the two sides of one position in one log.

/// What the log of `topic` retains.
RetainedView replay_retained(std::string_view topic, const UserState& saved, const Entries& entries,
                             const Limits& limits, Time now);

/// What to save of that. None once there is nothing to remember.
std::optional<RetainedState> tidy_retained(std::string_view topic, const UserState& saved, const Entries& entries,
                                           const Limits& limits, Time now);

/// The recent part of the log through which a device holds a topic that is above the one that it replays.
struct HeldLog {
  /// How far back it must reach.
  static constexpr Duration reach = std::chrono::seconds(5);

  const UserState* saved;
  const Entries* entries;
  Time since;  ///< From when it has taken retained messages.
};

/// Removes those that have yet to reach the held log. They will come live. So too those that it has withdrawn.
void leave_out_coming(Entries& messages, const HeldLog& held, Time now);

}  // namespace ramen::shared
