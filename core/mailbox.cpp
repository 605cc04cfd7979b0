#include "core/mailbox.hpp"

#include <algorithm>

#include "core/assert.hpp"

namespace ramen {

void MailboxState::void_numbers(Seq unknown) {
  for (Item& item : items) item.seq = 0;
  gap_seq = 0;
  last_seq += unknown;
}

void Mailbox::push(MessageRef message, Time now, const Limits& limits, Observer& observer) {
  if (dedups(*message)) {
    const std::string scope = dedup_scope(*message);
    const bool is_for_user = message->topic().empty();
    if (is_for_user && !recent_keys_) recent_keys_ = std::make_unique<RecentKeys>();
    if ((is_for_user && recent_keys_->comes_late(scope, *message)) || !replace(scope, *message, now, observer)) {
      return observer.on_leave(*message, Fate::replaced, false);
    }
  }
  append({std::move(message), 0});
  if (size_ > limits.mailbox_messages || bytes_ > limits.mailbox_bytes)
    shrink_to(limits.mailbox_messages, limits.mailbox_bytes, now, observer);
}

/// False, with no change, if the message that is held under `scope` is the newer one after all.
bool Mailbox::replace(const std::string& scope, const Message& newer, Time now, Observer& observer) {
  if (!by_dedup_key_) return true;
  const auto found = by_dedup_key_->find(scope);
  if (found == by_dedup_key_->end()) return true;
  const auto [lane, index] = found->second;
  RAMEN_ASSERT(index < lanes_[lane].entries.size() && lanes_[lane].entries[index].message);
  const Message& held = *lanes_[lane].entries[index].message;
  if (is_overtaken_by(newer, held)) return false;
  remove(lanes_[lane], index, held.expires_at <= now ? Fate::expired : Fate::replaced, observer);
  tidy();
  return true;
}

void Mailbox::replace_waiting(const Message& newer, std::string_view device, std::string_view app, Time now,
                              Observer& observer) {
  if (!dedups(newer)) return;
  for (const auto for_device : {device, std::string_view()}) {
    for (const auto for_app : {app, std::string_view()})
      replace(joined_key({for_device, for_app, newer.dedup_key()}), newer, now, observer);
  }
}

void Mailbox::shrink_to(std::size_t messages, std::size_t bytes, Time now, Observer& observer) {
  expire(now, observer);
  bool offered = !open_;
  while (size_ > messages || bytes_ > bytes) {
    const auto lowest = std::find_if(lanes_.rbegin(), lanes_.rend(), [](const Lane& each) { return each.live > 0; });
    RAMEN_ASSERT(lowest != lanes_.rend());
    Lane& lane = *lowest;
    const bool sent = lane.head < lane.cursor;
    if (!sent && !std::exchange(offered, true)) {
      observer.on_full();
      continue;
    }
    // Whether the client got a numbered message shows when it next acknowledges or connects.
    const Seq seq = valid_seq(lane, lane.head);
    if (seq != 0 && (sent || !open_)) {
      dropped_seq_ = std::max(dropped_seq_, seq);
    } else {
      raise_gap(Gap::overflow);
    }
    remove(lane, lane.head, Fate::dropped, observer);
  }
  tidy();
}

void Mailbox::open(Seq handled, Observer& observer) {
  if (!ack(handled, observer)) {
    last_seq_ = handled;
    raise_gap(Gap::reset);
  } else if (dropped_seq_ != 0) {
    raise_gap(Gap::overflow);
  }
  dropped_seq_ = 0;
  for (Lane& lane : lanes_) {
    for (auto i = lane.cursor; i < lane.entries.size(); ++i) {
      if (lane.entries[i].seq != 0 && valid_seq(lane, i) == 0) lane.entries[i].seq = voided;
    }
    lane.cursor = lane.head;
  }
  gap_ = {gap_.reason, valid_seq(gap_.seq, gap_.sent), false};
  // After a reset the client's number stands for other messages, so it must never acknowledge these.
  last_sent_ = handled;
  open_ = true;
}

Seq Mailbox::number(Seq had) {
  const Seq seq = valid_seq(had, false) != 0 ? had : ++last_seq_;
  RAMEN_ASSERT(seq > last_sent_);  // An ack is cumulative, so numbers must rise on a connection.
  return last_sent_ = seq;
}

std::optional<Delivery> Mailbox::take(Time now, Observer& observer) {
  RAMEN_ASSERT(open_);
  if (gap_.reason != Gap::none && !gap_.sent) {
    gap_ = {gap_.reason, number(gap_.seq), true};
    return Delivery{gap_.seq, nullptr, gap_.reason};
  }
  for (Lane& lane : lanes_) {
    while (lane.cursor < lane.entries.size()) {
      const auto index = lane.cursor++;
      Entry& entry = lane.entries[index];
      if (!entry.message) continue;
      if (entry.message->expires_at <= now) {
        observer.on_missed();
        remove(lane, index, Fate::expired, observer);
        continue;
      }
      entry.seq = number(entry.seq);
      return Delivery{entry.seq, &*entry.message, Gap::none};
    }
  }
  tidy();
  return std::nullopt;
}

bool Mailbox::ack(Seq seq, Observer& observer) {
  if (seq > last_seq_) return false;
  const auto acknowledged = [seq](Seq valid) { return valid != 0 && valid <= seq; };
  if (dropped_seq_ <= seq) dropped_seq_ = 0;
  if (acknowledged(valid_seq(gap_.seq, gap_.sent))) gap_ = {};
  for (Lane& lane : lanes_) {
    // Numbers rise up to the cursor. Valid ones beyond it, from an earlier connection, are all above `last_sent_`.
    const std::size_t end = seq > last_sent_ ? lane.entries.size() : lane.cursor;
    for (auto i = lane.head; i < end; ++i) {
      if (!lane.entries[i].message) continue;
      if (acknowledged(valid_seq(lane, i))) {
        remove(lane, i, Fate::acked, observer);
      } else if (i < lane.cursor) {
        break;
      }
    }
  }
  tidy();
  return true;
}

void Mailbox::expire(Time now, Observer& observer) {
  if (now < next_expiry_) return;
  next_expiry_ = never;
  for (Lane& lane : lanes_) {
    for (auto i = lane.head; i < lane.entries.size(); ++i) {
      if (!lane.entries[i].message) continue;
      const Time expires_at = lane.entries[i].message->expires_at;
      if (expires_at <= now) {
        if (!open_ || i >= lane.cursor) observer.on_missed();
        remove(lane, i, Fate::expired, observer);
        continue;
      }
      next_expiry_ = std::min(next_expiry_, expires_at);
      if (lane.expires_in_order) break;
    }
  }
  tidy();
}

std::vector<MessageRef> Mailbox::extract(const std::function<bool(const Message&)>& chosen) {
  std::vector<MessageRef> messages;
  for (Lane& lane : lanes_) {
    for (auto i = lane.head; i < lane.entries.size(); ++i) {
      if (lane.entries[i].message && chosen(*lane.entries[i].message)) messages.push_back(unlink(lane, i));
    }
  }
  tidy();
  return messages;
}

void Mailbox::revoke(const std::function<bool(const Message&)>& chosen, Observer& observer) {
  for (Lane& lane : lanes_) {
    for (auto i = lane.head; i < lane.entries.size(); ++i) {
      if (lane.entries[i].message && chosen(*lane.entries[i].message)) remove(lane, i, Fate::dropped, observer);
    }
  }
  tidy();
}

void Mailbox::for_each(const std::function<void(const Message&, Seq, bool)>& visit) const {
  for (const Lane& lane : lanes_) {
    for (auto i = lane.head; i < lane.entries.size(); ++i) {
      const Entry& entry = lane.entries[i];
      if (entry.message) visit(*entry.message, valid_seq(lane, i), entry.seq != 0);
    }
  }
}

MailboxState Mailbox::state() const {
  MailboxState state{{}, last_seq_, dropped_seq_, gap_.reason, valid_seq(gap_.seq, gap_.sent)};
  state.items.reserve(size_);
  for_each([&](const Message& message, Seq seq, bool sent) { state.items.push_back({message.position, seq, sent}); });
  return state;
}

void Mailbox::restore(const MailboxState& state, const std::function<MessageRef(Position)>& find) {
  // Only a damaged state has a number above its last.
  last_seq_ = std::max(state.last_seq, state.gap_seq);
  dropped_seq_ = state.dropped_seq;
  gap_ = {state.gap, state.gap_seq, false};
  for (const auto& item : state.items) {
    last_seq_ = std::max(last_seq_, item.seq);
    if (MessageRef message = find(item.position)) {
      append({std::move(message), item.seq == 0 && item.ever_sent ? voided : item.seq});
    } else {
      raise_gap(Gap::reset);
    }
  }
}

std::string Mailbox::dedup_scope(const Message& message) const {
  if (owner_ == Owner::none) return joined_key({message.device(), message.app(), message.dedup_key()});
  return joined_key({message.topic(), message.dedup_key()});
}

void Mailbox::append(Entry entry) {
  const Message& message = *entry.message;
  const auto priority = static_cast<std::uint32_t>(owner_ == Owner::internal ? Priority::medium : message.priority);
  Lane& lane = lanes_[priority];
  if (dedups(message)) {
    if (!by_dedup_key_) by_dedup_key_ = std::make_unique<TextMap<Place>>();
    (*by_dedup_key_)[dedup_scope(message)] = {priority, static_cast<std::uint32_t>(lane.entries.size())};
  }
  lane.expires_in_order = lane.live == 0 || (lane.expires_in_order && lane.last_expiry <= message.expires_at);
  lane.last_expiry = message.expires_at;
  next_expiry_ = std::min(next_expiry_, message.expires_at);
  bytes_ += message.json().size();
  footprint_ += message.footprint() + footprint_of(message);
  ++size_;
  ++lane.live;
  lane.entries.push_back(std::move(entry));
}

MessageRef Mailbox::unlink(Lane& lane, std::uint32_t index) {
  MessageRef message = std::move(lane.entries[index].message);
  RAMEN_ASSERT(message && lane.live > 0 && index >= lane.head);
  if (dedups(*message)) by_dedup_key_->erase(dedup_scope(*message));
  bytes_ -= message->json().size();
  footprint_ -= message->footprint() + footprint_of(*message);
  --size_;
  --lane.live;
  while (lane.head < lane.entries.size() && !lane.entries[lane.head].message) ++lane.head;
  lane.cursor = std::max(lane.cursor, lane.head);
  return message;
}

void Mailbox::remove(Lane& lane, std::uint32_t index, Fate fate, Observer& observer) {
  observer.on_leave(*unlink(lane, index), fate, lane.entries[index].seq != 0);
}

/// Keeps memory in proportion to what is held, at a constant cost for each removal.
void Mailbox::tidy() {
  for (Lane& lane : lanes_) {
    if (lane.entries.size() > std::size_t{2} * lane.live) compact(lane);
  }
  if (by_dedup_key_ && by_dedup_key_->bucket_count() > 4 * by_dedup_key_->size() + 16) by_dedup_key_->rehash(0);
  if (size_ == 0) {
    RAMEN_ASSERT(bytes_ == 0 && footprint_ == 0);
    by_dedup_key_.reset();
    next_expiry_ = never;
  }
}

void Mailbox::compact(Lane& lane) {
  std::vector<Entry> kept;
  kept.reserve(std::size_t{2} * lane.live);
  std::uint32_t sent = 0;
  for (auto i = lane.head; i < lane.entries.size(); ++i) {
    Entry& entry = lane.entries[i];
    if (!entry.message) continue;
    if (i < lane.cursor) ++sent;
    if (dedups(*entry.message)) {
      by_dedup_key_->at(dedup_scope(*entry.message)).index = static_cast<std::uint32_t>(kept.size());
    }
    kept.push_back(std::move(entry));
  }
  RAMEN_ASSERT(kept.size() == lane.live);
  lane.entries = std::move(kept);
  lane.head = 0;
  lane.cursor = sent;
}

}  // namespace ramen
