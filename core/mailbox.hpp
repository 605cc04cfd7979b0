#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/delivery.hpp"
#include "core/limits.hpp"
#include "core/log.hpp"
#include "core/text.hpp"

namespace ramen {

/// The event that tells a device that a message which it may have has been withdrawn.
struct Withdrawal {
  MessageId id;
  Seq seq = 0;
};

/// What a mailbox knows besides its messages.
struct Numbering {
  Seq last_seq = 0;          ///< The highest number given.
  Seq lost_seq = 0;          ///< The highest unacknowledged number that was lost: coming back below it is a gap.
  Gap lost_gap = Gap::none;  ///< That gap's reason.
  Gap gap = Gap::none;       ///< The one that is pending.
  Seq gap_seq = 0;
  std::vector<Withdrawal> withdrawals = {};
  Time unsure_until = {};  ///< It was connected until a crash, and may have been sent whatever was published by then.
};

/// A connected device's unacknowledged messages, and the rules for priority, TTL, dedup, numbering, overflow and gaps.
class Mailbox {
 public:
  /// Told of what happens to messages. It must not change the mailbox.
  class Observer {
   public:
    virtual void on_leave(LogEntry& entry, Fate fate, bool ever_sent) = 0;

    /// Whether the open connection may keep what it has yet to send, though that is `excess` bytes past the bounds.
    virtual bool may_exceed(std::size_t excess) = 0;

    // For `merge`: a message has joined, or has been taken out to join again.
    virtual void on_merged(const Message& /*message*/) {}
    virtual void on_taken_out(const Message& /*message*/) {}

    /// The message that leaves next has expired, and no open connection has been sent it.
    virtual void on_missed() {}

    /// The message that leaves next is replaced by one that was not for all of its devices.
    virtual void on_replaced_here() {}

    /// `take` gives nothing until the next message's payload has been read from the store.
    virtual void on_payload_needed() {}

    /// The gap for a message whose payload the store could not give.
    virtual Gap gap_for_unreadable() const { return Gap::reset; }

   protected:
    ~Observer() = default;
  };

  /// Parts of the gateway get every message in the order published: no priority, no dedup.
  enum class Owner : std::uint8_t {
    device,
    subscriber,  ///< A part of the gateway that passes gaps on.
    worker,      ///< One that counts what has expired, and wants no gap for it.
  };

  explicit Mailbox(Owner owner = Owner::device, const Numbering& numbering = {}, const LanePositions& passed = {});

  /// Roughly the memory that holding `message` adds to a mailbox: its slot, and a copy of its key in the dedup index.
  static std::size_t footprint_of(const Message& message) {
    constexpr std::size_t slot_bytes = 24;
    constexpr std::size_t index_bytes = 112;
    if (message.dedup_key().empty()) return slot_bytes;
    return slot_bytes + index_bytes + message.topic().size() + message.dedup_key().size();
  }

  /// Queues a message, in place of any with its dedup key, and drops what no longer fits. One that a newer message has
  /// overtaken leaves at once, as replaced.
  void push(const EntryRef& entry, Time now, const Limits& limits, Observer& observer) {
    restore(entry, 0, false, now, limits, observer);
  }

  /// The same for a message that may have been sent before, and may have the valid number `seq`.
  void restore(const EntryRef& entry, Seq seq, bool ever_sent, Time now, const Limits& limits, Observer& observer);

  /// Puts retained messages among those that it has yet to send, in the order of their positions. One that it has
  /// already stays as it is; with `repeats`, it is sent again in its place. Call `shrink` afterwards.
  void merge(std::span<const EntryRef> entries, bool repeats, Time now, Observer& observer);

  void reserve(std::size_t lane, std::size_t messages) { lanes_[lane].slots.reserve(messages); }

  /// Drops messages as an overflow does, until it is within its bounds or the observer lets it exceed them.
  void shrink(const Limits& limits, Time now, Observer& observer) {
    shrink_to(limits.mailbox_messages, limits.mailbox_bytes, now, observer);
  }
  void shrink_to(std::size_t messages, std::size_t bytes, Time now, Observer& observer);

  /// Roughly the bytes by which it is past its bounds.
  std::size_t excess(const Limits& limits) const { return excess(limits.mailbox_messages, limits.mailbox_bytes); }

  /// Starts a connection whose client has handled everything up to `handled`, unless that number `is_foreign` to this
  /// mailbox. An open one is ended first.
  void open(Seq handled, bool is_foreign, Observer& observer);
  void close() { open_ = false; }

  /// Numbers the next thing to send on the open connection, and counts it as sent.
  std::optional<Delivery> take(Time now, Observer& observer);

  /// Removes everything with a valid number up to `seq`. False, with no change, if `seq` was never given.
  bool ack(Seq seq, Observer& observer);

  void expire(Time now, Observer& observer);

  /// Removes each message for which `fate_of` gives a fate. Only expiry makes a gap.
  void remove_if(const std::function<std::optional<Fate>(const LogEntry&)>& fate_of, Observer& observer);

  /// A message has been lost for `reason`. If it has the valid number `seq`, the client may have it already.
  void lose(Gap reason, Seq seq = 0);
  /// Removes those that it has of the sorted `ids`, and tells the device of any that it may have been sent.
  void withdraw(std::span<const MessageId> ids, const Limits& limits, Observer& observer);

  /// The second half of that, for a message that was withdrawn while the device was offline.
  void tell_withdrawn(const MessageId& id, Time published_at, bool ever_sent, const Limits& limits);

  Gap gap() const { return gap_.reason; }
  bool has_gap_to_send() const { return gap_.reason != Gap::none && !gap_.sent; }
  bool has_event_to_send() const { return has_gap_to_send() || unsent_withdrawals_ > 0; }

  /// For each lane, the last position that has been sent or has left.
  LanePositions passed() const { return {lanes_[0].passed, lanes_[1].passed, lanes_[2].passed}; }
  void pass(std::size_t lane, Position position) { lanes_[lane].passed = std::max(lanes_[lane].passed, position); }

  std::size_t size() const { return size_; }
  std::size_t bytes() const { return bytes_; }

  /// What it would take if it alone held its messages.
  std::size_t footprint() const { return footprint_; }
  Seq last_seq() const { return last_seq_; }
  void skip_numbers(Seq count) { last_seq_ += count; }
  Numbering numbering() const;

  void prefetch_ends() const {
    for (const Lane& lane : lanes_) prefetch(lane.slots.data() + lane.slots.size());
  }

  /// No message expires before this.
  Time next_expiry() const { return next_expiry_; }

  /// Calls `visit(LogEntry&, Seq, bool)` in the order of sending, with each message's valid number or 0, and whether it
  /// was ever sent.
  template <class Visit>
  void for_each(Visit&& visit) const {
    for (const Lane& lane : lanes_) {
      for (auto i = lane.head; i < lane.slots.size(); ++i) {
        if ((i - lane.head) % prefetched_slots == 0) prefetch_messages(lane.slots, i);
        if (const Slot& slot = lane.slots[i]; slot.entry) visit(*slot.entry, valid_seq(lane, i), slot.seq != 0);
      }
    }
  }

  /// Visits what the open connection has yet to send, in order, until `visit` returns false.
  void for_each_unsent(const std::function<bool(LogEntry&)>& visit) const;

 private:
  /// Stands for a voided number, so that a slot still shows that it was once sent.
  static constexpr Seq voided = ~Seq{0};

  struct Slot {
    EntryRef entry;  ///< Null once removed: holes are swept up in bulk.
    Seq seq = 0;     ///< The number that it was last sent under, or `voided`; 0 if it never was.
  };

  /// One priority's queue. Slots before `head` are holes; those before `cursor` were sent on the last connection.
  struct Lane {
    std::vector<Slot> slots;
    std::uint32_t head = 0;
    std::uint32_t cursor = 0;
    std::uint32_t live = 0;
    bool expires_in_order = true;
    std::uint8_t prefetched = 0;  ///< About how many from `cursor` on.
    Time last_expiry;
    Position passed = 0;
  };

  struct Place {
    std::uint32_t lane;
    std::uint32_t index;
  };

  struct PendingGap {
    Seq seq = 0;
    Gap reason = Gap::none;
    bool sent = false;
  };

  bool dedups(const Message& message) const { return !message.dedup_key().empty() && owner_ == Owner::device; }
  std::size_t excess(std::size_t messages, std::size_t bytes) const;
  bool replace(const Message& newer, Time now, Observer& observer);
  void append(const EntryRef& entry, Seq seq);
  void lose(Lane& lane, std::uint32_t index, Gap reason);
  void remove(Lane& lane, std::uint32_t index, Fate fate, Observer& observer);
  EntryRef take_out(Lane& lane, std::uint32_t index, bool has_expired = false);
  bool has_newer_than(const Message& message) const;
  void sort_unsent(Lane& lane);
  static void prefetch_unsent(Lane& lane);
  void tidy();
  void compact(Lane& lane);
  Seq number(Seq had);

  /// Voiding is lazy: a number is void when a higher one was sent on the last connection and it was not.
  Seq valid_seq(Seq seq, bool sent) const { return seq != voided && (sent || seq > last_sent_) ? seq : 0; }
  Seq valid_seq(const Lane& lane, std::uint32_t index) const {
    return valid_seq(lane.slots[index].seq, index < lane.cursor);
  }

  Seq valid_seq(const Withdrawal& withdrawal) const {
    return valid_seq(withdrawal.seq, &withdrawal < withdrawals_.data() + withdrawals_.size() - unsent_withdrawals_);
  }

  std::array<Lane, lane_count> lanes_;
  std::unique_ptr<TextMap<Place>> by_dedup_key_;
  std::size_t size_ = 0;
  std::size_t bytes_ = 0;
  std::size_t footprint_ = 0;
  Time next_expiry_ = never;
  Seq last_seq_;
  Seq last_sent_ = 0;  ///< The highest number sent on the last connection.
  Seq lost_seq_;
  PendingGap gap_;
  Gap lost_gap_;
  Owner owner_;
  bool open_ = false;
  std::uint32_t unsent_withdrawals_;  ///< The last ones, on the last connection.
  std::vector<Withdrawal> withdrawals_;
  Time unsure_until_;
};

}  // namespace ramen
