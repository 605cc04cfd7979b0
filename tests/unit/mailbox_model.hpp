#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "messages.hpp"

namespace ramen::test {

/// The mailbox of docs/protocol.md, done the slow and obvious way: one list, with expiry and voiding applied at once.
class MailboxModel {
 public:
  struct Item {
    std::shared_ptr<const Message> message = {};  ///< Null for the gap, which is kept first.
    Gap gap = Gap::none;
    Seq seq = 0;  ///< 0 if it has none, or a void one.
    bool ever_sent = false;
    bool sent_on_connection = false;
  };

  /// For a connection that is `keeping_up`, what it has yet to send is not dropped.
  void push(const std::shared_ptr<const Message>& message, const Limits& limits, bool keeping_up) {
    remove(Fate::replaced, [&](const Item& item) {
      return item.message && !message->dedup_key().empty() && item.message->dedup_key() == message->dedup_key() &&
             item.message->topic() == message->topic();
    });
    const auto after = [&](const Item& item) { return item.message && item.message->priority > message->priority; };
    items.insert(std::ranges::find_if(items, after), Item{message});
    shrink(limits, keeping_up);
  }

  void shrink(const Limits& limits, bool keeping_up) {
    const auto is_spared = [&](const Item& item) { return open && keeping_up && !item.sent_on_connection; };
    while (overfull(limits) && !is_spared(oldest_of_lowest())) drop(oldest_of_lowest());
  }

  void connect(Seq handled) {
    if (!ack(handled)) {
      void_numbers(handled - last_seq);
      raise_gap(Gap::reset);
    } else if (!dropped_numbers_.empty()) {
      raise_gap(Gap::overflow);
    }
    dropped_numbers_.clear();
    for (Item& item : items) item.sent_on_connection = false;
    open = true;
  }

  std::optional<Delivery> take() {
    const auto next = std::ranges::find(items, false, &Item::sent_on_connection);
    if (next == items.end()) return std::nullopt;
    if (next->seq == 0) next->seq = ++last_seq;
    next->ever_sent = next->sent_on_connection = true;
    for (Item& item : items) {
      if (!item.sent_on_connection && item.seq < next->seq) item.seq = 0;
    }
    return Delivery{next->seq, next->message.get(), next->gap};
  }

  bool ack(Seq seq) {
    if (seq > last_seq) return false;
    remove(Fate::acked, [seq](const Item& item) { return item.seq != 0 && item.seq <= seq; });
    std::erase_if(dropped_numbers_, [seq](Seq dropped) { return dropped <= seq; });
    return true;
  }

  void expire(Time now) {
    std::erase_if(items, [now](const Item& item) { return item.message && item.message->expires_at <= now; });
  }

  void revoke(std::string_view topic) {
    remove(Fate::dropped, [topic](const Item& item) { return item.message && item.message->topic() == topic; });
  }

  void void_numbers(Seq skipped) {
    for (Item& item : items) item.seq = 0;
    last_seq += skipped;
  }

  /// How a message left, other than by expiring.
  struct Departure {
    Position position;
    Fate fate;
    bool ever_sent;
    bool operator==(const Departure&) const = default;
  };

  std::vector<Item> items;  ///< In the order of sending.
  std::vector<Departure> departures;
  Seq last_seq = 0;
  bool open = false;

 private:
  bool overfull(const Limits& limits) const {
    std::size_t count = 0;
    std::size_t bytes = 0;
    for (const Item& item : items) {
      if (!item.message) continue;
      ++count;
      bytes += item.message->json().size();
    }
    return count > limits.mailbox_messages || bytes > limits.mailbox_bytes;
  }

  Item oldest_of_lowest() const {
    const Priority lowest = items.back().message->priority;
    return *std::ranges::find_if(items,
                                 [=](const Item& item) { return item.message && item.message->priority == lowest; });
  }

  void drop(const Item& victim) {
    remove(Fate::dropped, [&](const Item& item) { return item.message == victim.message; });
    // An open connection would pass over the number of one that it has yet to send, and so hide the loss.
    if (victim.seq == 0 || (open && !victim.sent_on_connection)) {
      raise_gap(Gap::overflow);
    } else {
      dropped_numbers_.push_back(victim.seq);
    }
  }

  void raise_gap(Gap reason) {
    if (!items.empty() && items.front().gap == Gap::reset && items.front().seq == 0) return;
    std::erase_if(items, [](const Item& item) { return !item.message; });
    items.insert(items.begin(), Item{nullptr, reason});
  }

  void remove(Fate fate, const std::function<bool(const Item&)>& chosen) {
    for (const Item& item : items) {
      if (item.message && chosen(item)) departures.push_back({item.message->position, fate, item.ever_sent});
    }
    std::erase_if(items, chosen);
  }

  std::vector<Seq> dropped_numbers_;  ///< Sent, dropped, and not yet acknowledged.
};

}  // namespace ramen::test
