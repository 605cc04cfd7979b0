#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "core/delivery.hpp"
#include "core/error.hpp"
#include "core/histogram.hpp"
#include "core/limits.hpp"

namespace ramen {

struct MailboxStats {
  MailboxStats& operator+=(const MailboxStats& other) {
    devices += other.devices;
    pending += other.pending;
    unacked += other.unacked;
    for (std::size_t i = 0; i < by_fate.size(); ++i) by_fate[i] += other.by_fate[i];
    depth += other.depth;
    ack_latency += other.ack_latency;
    return *this;
  }

  std::uint64_t devices = 0;
  std::uint64_t pending = 0;
  std::uint64_t unacked = 0;  ///< Fallbacks whose time has come.
  std::array<std::uint64_t, fate_names.size()> by_fate{};
  Histogram depth;        ///< Of a mailbox, each time that a message joins it.
  Histogram ack_latency;  ///< From publishing.
};

struct StoreStats {
  MailboxStats mailboxes;
  std::uint64_t stored_bytes = 0;
  std::uint64_t resident_bytes = 0;
  std::uint64_t fate_bytes = 0;
  std::uint64_t published = 0;
  Histogram commit_time;
  std::optional<Error> no_room;  ///< See `refusal_when_full`.
  std::optional<Error> no_room_for_devices;
};

/// What the highest priority gets that has no room for a small message, if any has none.
std::optional<Error> refusal_when_full(const auto& refusal_of) {
  for (const Priority priority : {Priority::high, Priority::medium, Priority::low}) {
    if (auto refusal = refusal_of(priority, 4 * kib)) return refusal;
  }
  return std::nullopt;
}

}  // namespace ramen
