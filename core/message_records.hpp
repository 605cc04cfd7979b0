#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <string>
#include <vector>

#include "core/delivery.hpp"

namespace ramen {

/// Each kind of record has room of its own, so that replacements and withdrawals cannot push out a loss.
enum class RecordKind : std::uint8_t { routine, loss };
inline constexpr std::array record_kinds{RecordKind::routine, RecordKind::loss};

inline RecordKind kind_of(Fate fate) {
  return fate == Fate::expired || fate == Fate::dropped ? RecordKind::loss : RecordKind::routine;
}

template <class T>
struct PerRecordKind {
  T& operator[](RecordKind kind) { return kind == RecordKind::loss ? loss : routine; }
  const T& operator[](RecordKind kind) const { return kind == RecordKind::loss ? loss : routine; }

  T routine{};
  T loss{};
};

/// A message in a mailbox, or one that left it unacknowledged, as operators see it.
struct MessageRecord {
  /// Every device keeps a few records, so a longer topic is cut short.
  static constexpr std::size_t topic_bytes = 128;

  static MessageRecord of(const Message& message, Time time, bool ever_sent, Fate fate);

  RecordKind kind() const { return kind_of(fate); }

  MessageId id;
  std::string type;
  Time time;  ///< When it was published, or when it left.
  bool ever_sent = false;
  Fate fate = Fate::acked;  ///< Why it left, if it has.
  std::string topic = {};
};

struct PendingRecord : MessageRecord {
  Priority priority = Priority::medium;
  Time expires_at = {};
};

/// Keeps the newest `most` of `items`, which are oldest first. Each kind has half of that room if it needs it.
template <class T, class Record = std::identity>
void keep_newest(std::vector<T>& items, std::size_t most, std::size_t most_of_a_kind = SIZE_MAX, Record record = {}) {
  if (items.size() <= std::min(most, most_of_a_kind)) return;
  const auto kind = [&record](const T& item) { return std::invoke(record, item).kind(); };
  const auto losses = static_cast<std::size_t>(std::ranges::count(items, RecordKind::loss, kind));
  const std::size_t routine = items.size() - losses;
  const std::size_t kept_losses = std::min({losses, most_of_a_kind, most - std::min(routine, most / 2)});
  const std::size_t kept_routine = std::min({routine, most_of_a_kind, most - kept_losses});
  PerRecordKind<std::size_t> surplus{routine - kept_routine, losses - kept_losses};
  std::erase_if(items, [&](const T& item) {
    std::size_t& left = surplus[kind(item)];
    if (left == 0) return false;
    --left;
    return true;
  });
}

}  // namespace ramen
