#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/delivery.hpp"
#include "core/late_arrivals.hpp"
#include "core/limits.hpp"
#include "core/message_ref.hpp"
#include "core/text.hpp"

namespace ramen {

/// What a mailbox is made of, with positions in place of messages.
struct MailboxState {
  struct Item {
    Position position = 0;
    Seq seq = 0;
    bool ever_sent = false;
  };

  /// After a crash, numbers may have been given that this state does not know of. Voids all, and skips `unknown`.
  void void_numbers(Seq unknown);

  std::vector<Item> items;  ///< In the order of sending.
  Seq last_seq = 0;
  Seq dropped_seq = 0;
  Gap gap = Gap::none;
  Seq gap_seq = 0;
};

/// One device's unacknowledged messages, and the rules for priority, TTL, dedup, numbering, overflow and gaps.
class Mailbox {
 public:
  /// Told of what happens to messages. It must not change the mailbox, except that `on_full` may take.
  class Observer {
   public:
    virtual void on_leave(const Message& message, Fate fate, bool ever_sent) = 0;
    virtual void on_full() = 0;

    /// The message that leaves next has expired, and no open connection has been sent it.
    virtual void on_missed() {}

   protected:
    ~Observer() = default;
  };

  enum class Owner : std::uint8_t {
    device,
    none,      ///< It waits for a device, so messages for different devices do not replace each other.
    internal,  ///< A part of the gateway, which gets every message in the order published: no priority, no dedup.
  };

  explicit Mailbox(Owner owner = Owner::device) : owner_(owner) {}

  /// Roughly the memory that holding `message` adds to a mailbox: its entry, and a copy of its key in the dedup index.
  static std::size_t footprint_of(const Message& message) {
    constexpr std::size_t entry_bytes = 24;
    constexpr std::size_t index_bytes = 112;
    if (message.dedup_key().empty()) return entry_bytes;
    return entry_bytes + index_bytes + message.topic().size() + message.device().size() + message.app().size() +
           message.dedup_key().size();
  }

  /// Queues a message, in place of any with its dedup key, and drops what no longer fits. One that a newer message has
  /// overtaken leaves at once, as replaced.
  void push(MessageRef message, Time now, const Limits& limits, Observer& observer);

  /// Drops messages as an overflow does, until it is within both bounds.
  void shrink_to(std::size_t messages, std::size_t bytes, Time now, Observer& observer);

  /// Of the messages that wait for a device, removes those that `newer` replaces for this one.
  void replace_waiting(const Message& newer, std::string_view device, std::string_view app, Time now,
                       Observer& observer);

  /// Starts a connection whose client has handled everything up to `handled`. An open one is ended first.
  void open(Seq handled, Observer& observer);
  void close() { open_ = false; }

  /// Numbers the next thing to send on the open connection, and counts it as sent.
  std::optional<Delivery> take(Time now, Observer& observer);

  /// Removes everything with a valid number up to `seq`. False, with no change, if `seq` was never given.
  bool ack(Seq seq, Observer& observer);

  void expire(Time now, Observer& observer);

  /// Removes the chosen messages without a gap, and returns them.
  std::vector<MessageRef> extract(const std::function<bool(const Message&)>& chosen);

  /// Removes the chosen messages as dropped, without a gap: the device has lost its right to them.
  void revoke(const std::function<bool(const Message&)>& chosen, Observer& observer);

  void raise_gap(Gap reason) { gap_ = {reason, 0, false}; }
  Gap gap() const { return gap_.reason; }

  std::size_t size() const { return size_; }
  std::size_t bytes() const { return bytes_; }

  /// What it would take if it alone held its messages.
  std::size_t footprint() const { return footprint_; }
  Seq last_seq() const { return last_seq_; }

  /// No message expires before this.
  Time next_expiry() const { return next_expiry_; }

  /// Visits the messages in the order of sending, each with its valid number or 0, and whether it was ever sent.
  void for_each(const std::function<void(const Message&, Seq, bool)>& visit) const;

  MailboxState state() const;

  /// Fills a new mailbox. A position for which `find` has no message becomes a gap.
  void restore(const MailboxState& state, const std::function<MessageRef(Position)>& find);

 private:
  /// Stands for a voided number, so that an entry still shows that it was once sent.
  static constexpr Seq voided = ~Seq{0};

  struct Entry {
    MessageRef message;  ///< Null once removed: holes are swept up in bulk.
    Seq seq = 0;         ///< The number that it was last sent under, or `voided`; 0 if it never was.
  };

  /// One priority's queue. Entries before `head` are holes; those before `cursor` were sent on the last connection.
  struct Lane {
    std::vector<Entry> entries;
    std::uint32_t head = 0;
    std::uint32_t cursor = 0;
    std::uint32_t live = 0;
    bool expires_in_order = true;
    Time last_expiry;
  };

  struct Place {
    std::uint32_t lane;
    std::uint32_t index;
  };

  struct PendingGap {
    Gap reason = Gap::none;
    Seq seq = 0;
    bool sent = false;
  };

  bool dedups(const Message& message) const { return !message.dedup_key().empty() && owner_ != Owner::internal; }
  std::string dedup_scope(const Message& message) const;
  bool replace(const std::string& scope, const Message& newer, Time now, Observer& observer);
  void append(Entry entry);
  MessageRef unlink(Lane& lane, std::uint32_t index);
  void remove(Lane& lane, std::uint32_t index, Fate fate, Observer& observer);
  void tidy();
  void compact(Lane& lane);
  Seq number(Seq had);

  /// Voiding is lazy: a number is void when a higher one was sent on the last connection and it was not.
  Seq valid_seq(Seq seq, bool sent) const { return seq != voided && (sent || seq > last_sent_) ? seq : 0; }
  Seq valid_seq(const Lane& lane, std::uint32_t index) const {
    return valid_seq(lane.entries[index].seq, index < lane.cursor);
  }

  std::array<Lane, priority_names.size()> lanes_;
  std::unique_ptr<TextMap<Place>> by_dedup_key_;
  std::unique_ptr<RecentKeys> recent_keys_;  ///< Of messages to the user. They are not saved.
  std::size_t size_ = 0;
  std::size_t bytes_ = 0;
  std::size_t footprint_ = 0;
  Time next_expiry_ = never;
  Seq last_seq_ = 0;     ///< The highest number given.
  Seq last_sent_ = 0;    ///< The highest number sent on the last connection.
  Seq dropped_seq_ = 0;  ///< The highest unacknowledged number that was dropped: coming back below it is a gap.
  PendingGap gap_;
  Owner owner_;
  bool open_ = false;
};

}  // namespace ramen
