#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/device.hpp"
#include "core/message_pool.hpp"
#include "core/prefetch.hpp"
#include "core/shares.hpp"
#include "core/text.hpp"

namespace ramen {

class Log;

/// Logs and mailboxes have a queue for each priority.
inline constexpr std::size_t lane_count = priority_names.size();
using LanePositions = std::array<Position, lane_count>;

/// A message replaces the one that has the same.
inline std::string dedup_scope(const Message& message) {
  return joined_key({message.topic(), message.dedup_key()});
}

/// Who needs a message of a log, besides the mailboxes that refer to it.
struct Claims {
  bool any() const { return behind > 0 || listed > 0 || waits || is_kept || falls_back; }

  std::uint32_t behind = 0;  ///< Offline devices whose position is before it.
  std::uint32_t listed = 0;  ///< Offline devices whose position has passed it, and which list it.
  bool waits = false;        ///< For a first device.
  bool is_kept = false;      ///< For the user's new devices, until some device acknowledges it.
  bool falls_back = false;   ///< Its fallback is still to come. This outlasts an overflow and its TTL.
};

/// A message in a log. It stays for as long as it has a reference or a claim.
struct LogEntry {
  const Message& message() const { return *stored; }
  void on_unreferenced();

  MessageRef stored;
  Log* log = nullptr;
  std::uint32_t references = 0;
  Claims claims;
  std::uint8_t lane = 0;
  std::optional<Fate> fate = {};  ///< Once it has expired, or been replaced or withdrawn.
  bool has_overflowed = false;    ///< It is lost to the devices behind it, and to no others.
  bool is_late = false;           ///< It was replaced as it came.
};

/// One thread's counted reference to an entry. Copying it is not atomic, which keeps fan-out cheap.
class EntryRef {
 public:
  using element_type = LogEntry;

  EntryRef() = default;
  explicit EntryRef(LogEntry* entry) : entry_(entry) {
    if (entry_) ++entry_->references;
  }
  EntryRef(const EntryRef& other) : EntryRef(other.entry_) {}
  EntryRef(EntryRef&& other) noexcept : entry_(std::exchange(other.entry_, nullptr)) {}
  EntryRef& operator=(EntryRef other) noexcept {
    std::swap(entry_, other.entry_);
    return *this;
  }
  [[gnu::always_inline]] ~EntryRef() {
    if (entry_ && --entry_->references == 0) entry_->on_unreferenced();
  }

  explicit operator bool() const { return entry_ != nullptr; }
  LogEntry& operator*() const { return *entry_; }
  LogEntry* operator->() const { return entry_; }

 private:
  LogEntry* entry_ = nullptr;
};

inline constexpr std::size_t prefetched_slots = 16;

/// For the slots of a log or a mailbox from `first` on, up to `prefetched_slots` of them, which it returns. A message
/// is two cache misses away, and taking each step for several before the next lets the misses overlap.
template <class Slot>
std::span<const Slot> prefetch_messages(const std::vector<Slot>& slots, std::size_t first) {
  const auto next = std::span(slots).subspan(first, std::min(slots.size() - first, prefetched_slots));
  for (const Slot& slot : next) prefetch(std::to_address(slot.entry));
  for (const Slot& slot : next) {
    if (!slot.entry) continue;
    const Message& message = slot.entry->message();
    prefetch(&message);
    prefetch(&message.expires_at);
    prefetch(&message.receipt);
  }
  return next;
}

/// All that a log remembers of the messages that it has lost.
struct LogMarks {
  /// For operators, who ask what became of a device's messages.
  struct Departure {
    Position position = 0;
    std::uint8_t lane = 0;
    MessageRecord record;
  };

  /// Adds what another copy of the same log remembers.
  void merge(const LogMarks& other);

  /// The last position that any of it concerns.
  Position last() const;

  // A device whose position is before one of these is owed a gap.
  LanePositions overflowed{};
  LanePositions expired{};  ///< With the default TTL.
  Position lost = 0;        ///< On the way here, from an upstream.

  std::vector<Departure> departures;  ///< The last few, oldest first.
};

/// The pending messages of one topic, or of one address of a user, each once for all its readers. It has a mailbox's
/// rules for TTL and dedup, and a mailbox's bounds for each priority, so catching up on it takes bounded work.
class Log {
 public:
  /// What all of a shard's logs hold.
  struct Totals {
    std::size_t bytes = 0;
    PerRecordKind<std::size_t> departure_bytes;  ///< Besides those.
    std::size_t claims = 0;
    Usage of_topics;
  };

  /// It must not change the log.
  class Observer {
   public:
    /// A message has left at `time`, which has `ended` some claims. `is_kept` is among them only after an overflow, or
    /// if no device had it.
    virtual void on_leave(const LogEntry& entry, Fate fate, Time time, Claims ended) = 0;

    /// Whether each of those devices must give a receipt. If so, their claims stay until they have caught up.
    virtual bool wants_receipts(const Message& message, Fate fate) = 0;

    virtual bool has_room_for_departure(RecordKind kind) const = 0;

   protected:
    ~Observer() = default;
  };

  /// How a message comes to a log.
  enum class Arrival : std::uint8_t {
    usual,
    late,       ///< A newer message with its dedup key has been here already.
    replaced,   ///< In a replay: it was replaced, and that has been told.
    withdrawn,  ///< Likewise.
  };

  /// A log that `is_internal` feeds parts of the gateway, and has no priority and no dedup.
  Log(Totals& totals, bool is_for_topic, bool is_internal)
      : totals_(totals), is_for_topic_(is_for_topic), is_internal_(is_internal) {}
  ~Log();
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;

  /// Roughly the memory that listing `message` adds to a log: its entry, and a copy of its key in the dedup index.
  static std::size_t footprint_of(const Message& message) {
    constexpr std::size_t entry_bytes = sizeof(LogEntry) + 24;
    if (message.dedup_key().empty()) return entry_bytes;
    return entry_bytes + 128 + message.topic().size() + message.dedup_key().size();
  }

  std::uint8_t lane_of(const Message& message) const {
    return static_cast<std::uint8_t>(is_internal_ ? Priority::medium : message.priority);
  }

  /// Adds a message, in place of any with its dedup key, and lets go of what no longer fits. Positions must rise.
  EntryRef append(const MessageRef& stored, Claims claims, Arrival arrival, Time now, const Limits& limits,
                  Observer& observer);

  /// Gives the entries of some retained messages, which are in order, and makes those that it lacks. No device is
  /// behind those, and they count towards no bound. One that has ended here is left out.
  std::vector<EntryRef> insert_older(std::span<const MessageRef> messages);

  /// For a message to another address of the same user. It replaces the one with its key here: for all devices, or only
  /// for those that `address` matches, as `add_replaced_for` does.
  bool replace(const LogEntry& newer, const DeviceName* address, Time now, Observer& observer);

  /// The addresses for which an entry has been replaced, though it stays for other devices.
  std::span<const DeviceName> replaced_for(const LogEntry& entry) const;
  /// Returns whether that is news.
  bool add_replaced_for(const LogEntry& entry, const DeviceName& address);

  /// Does what a note says to its mail. Gives that, if it was here. A withdrawn entry keeps its devices' claims until
  /// its TTL ends, since only they know whether they were sent it.
  EntryRef apply(const Message& note, Time now, Observer& observer);

  /// The same in a topic's log, where a note may be about all of a room's posts.
  std::vector<EntryRef> apply_to_topic(const Message& note, Time now, Observer& observer);

  /// A topic's offline devices may stay away for long, so past these its oldest withdrawn entries go without them.
  static constexpr std::size_t most_withdrawn = 4096;
  static constexpr std::size_t most_withdrawn_bytes = 16 * mib;

  /// Ends one of the claims that are not a device's.
  void end_claim(LogEntry& entry, bool Claims::* kind);

  /// Ends the claims on a withdrawn entry.
  void end_withdrawn(LogEntry& entry);

  void expire(Time now, Observer& observer);
  /// Drops every message, as an overflow does.
  void drop_all(Time now, Observer& observer);
  void mark_lost(Position position) { own_marks().lost = std::max(marks().lost, position); }

  /// Calls `visit(LogEntry&)` for a lane's entries after `position`, in order. It may end the entry's claims.
  template <class Visit>
  void for_each_after(std::size_t lane, Position position, Visit&& visit) const {
    if (!lanes_[lane]) return;
    const auto& slots = lanes_[lane]->slots;
    const std::size_t first = index_after(*lanes_[lane], position);
    for (auto i = first; i < slots.size(); ++i) {
      if ((i - first) % prefetched_slots == 0) prefetch_messages(slots, i);
      if (slots[i].entry) visit(*slots[i].entry);
    }
  }

  LogEntry* find(std::size_t lane, Position position) const;
  LogEntry* find(Position position) const;
  LogEntry* find(const MessageId& id) const;

  template <class Visit>
  void for_each(Visit&& visit) const {
    for (std::size_t lane = 0; lane < lane_count; ++lane) for_each_after(lane, 0, visit);
  }

  /// A device that goes offline keeps its need of an entry.
  void add_claim(LogEntry& entry, std::uint32_t Claims::* kind);

  /// Turns one claim into a reference.
  EntryRef take_claim(LogEntry& entry, std::uint32_t Claims::* kind);
  EntryRef take_waiting(LogEntry& entry);

  /// Leaves only the entries that a mailbox refers to.
  void drop_claims();

  /// `append` takes only what is after this.
  Position last_position() const;

  const LogMarks& marks() const;
  void restore_marks(LogMarks marks);
  void forget_departures(RecordKind kind);

  void prefetch_lanes() const {
    for (const auto& lane : lanes_) prefetch(lane.get());
  }
  void prefetch_ends() const {
    for (const auto& lane : lanes_) {
      if (lane) prefetch(lane->slots.data() + lane->slots.size());
    }
  }

  bool is_for_topic() const { return is_for_topic_; }
  bool is_internal() const { return is_internal_; }
  bool is_empty() const { return entries_ == 0; }
  std::size_t waiting() const { return waiting_; }
  bool keeps_any() const { return kept_ > 0; }
  bool has_fallbacks() const { return fallbacks_ > 0; }

  /// Whether an entry has left, and is kept only until its devices have taken note, or given their receipts.
  bool owes_receipts() const { return owing_receipts_ > 0; }
  const Usage& usage() const { return usage_; }

  /// No entry expires before this.
  Time next_expiry() const { return next_expiry_; }

 private:
  friend struct LogEntry;

  struct Slot {
    Position position;
    LogEntry* entry;  ///< Null once removed: holes are swept up in bulk.
  };

  struct Lane {
    std::vector<Slot> slots;
    std::uint32_t head = 0;    ///< The slots before it are holes.
    std::uint32_t oldest = 0;  ///< The entries before it do not count towards the bounds.
    std::uint32_t entries = 0;
    std::uint32_t counted = 0;
    std::size_t counted_bytes = 0;
    Time last_expiry;
    bool expires_in_order = true;
  };

  struct Keyed {
    LogEntry* entry;
    std::vector<DeviceName> replaced_for = {};
  };

  static std::size_t index_after(const Lane& lane, Position position);
  Keyed* find_keyed(const Message& message) const;
  EntryRef add(const MessageRef& stored, Claims claims);
  Lane& make_lane(std::uint8_t index);
  EntryRef make_entry(const MessageRef& stored, Claims claims);
  void index(LogEntry& entry);
  void withdraw(LogEntry& entry, Time now, Observer& observer);
  void shrink(Lane& lane, Time now, const Limits& limits, Observer& observer);
  void leave(LogEntry& entry, Fate fate, std::optional<Time> time, Observer& observer);
  void end_replaced(LogEntry& entry, Time now, Observer& observer);
  template <class Change>
  void change_departures(Change change);
  void record(const LogEntry& entry, Fate fate, Time time);
  bool clear_claim(LogEntry& entry, bool Claims::* kind);
  void trim_withdrawn(Observer& observer);
  void uncount(const LogEntry& entry);
  void unindex(const LogEntry& entry);
  void erase(LogEntry& entry);
  static void compact(Lane& lane);
  LogMarks& own_marks();

  Totals& totals_;
  std::array<std::unique_ptr<Lane>, lane_count> lanes_;
  std::unique_ptr<TextMap<Keyed>> by_dedup_key_;
  std::unique_ptr<LogMarks> marks_;
  Time next_expiry_ = never;
  Usage usage_;
  std::uint32_t entries_ = 0;
  std::uint32_t waiting_ = 0;
  std::uint32_t kept_ = 0;
  std::uint32_t fallbacks_ = 0;
  std::uint32_t withdrawn_weight_ = 0;  ///< Of a topic's, since it was last trimmed. See `trim_withdrawn`.
  std::uint32_t owing_receipts_ = 0;
  bool is_for_topic_;
  bool is_internal_;
};

}  // namespace ramen
