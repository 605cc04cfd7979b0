#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/internal_users.hpp"
#include "core/shared/records.hpp"

namespace ramen::shared {

/// Where replayed logs keep their messages, and the limits of devices.
struct Workspace {
  Limits limits_for(bool is_queue) const { return is_queue ? limits_of_queues(limits) : limits; }

  MessagePool& pool;
  Log::Totals& totals;
  const Limits& limits;
};

/// How many messages a replay has seen leave, for each device.
using FateCounts = std::array<std::uint64_t, fate_names.size()>;

/// A fallback waits this much longer, for an ack that another gateway has just been given.
inline constexpr Duration fallback_grace = std::chrono::milliseconds(100);

/// What to save after a replay.
struct Tidied {
  LogSummary summary;
  std::vector<Position> trash;  ///< The entries to delete, in order.
  std::size_t size = 0;         ///< The weight of the others.
  Time due = never;             ///< When to replay it again, if nothing is added.
  bool has_receipts = false;
  bool has_waiting = false;  ///< Something is kept that no device accounts for.
  bool retains = false;
};

/// Sorts `entries` into those that `state` has, and trash.
Tidied tidied(UserState state, std::span<const std::shared_ptr<const Message>> entries, Time now);

/// Those of `entries` after `position`.
std::span<const std::shared_ptr<const Message>> entries_after(const Entries& entries, Position position);

/// The position after which a device needs a log's entries. `since` is its own there, and `list` what it lists there.
Position needed_after(const DeviceState& state, Position since, const DeviceState::List* list);

}  // namespace ramen::shared
