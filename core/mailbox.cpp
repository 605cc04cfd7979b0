#include "core/mailbox.hpp"

#include <algorithm>

#include "core/assert.hpp"
#include "core/late_arrivals.hpp"

namespace ramen {
namespace {

bool is_damaged(const LogEntry& entry) {
  return entry.stored.pooled().payload == PooledMessage::Payload::damaged;
}

Gap graver(Gap a, Gap b) {
  if (a == Gap::reset || b == Gap::reset) return Gap::reset;
  return a == Gap::overflow ? a : b;
}

}  // namespace

Mailbox::Mailbox(Owner owner, const Numbering& numbering, const LanePositions& passed)
    : last_seq_(numbering.last_seq),
      lost_seq_(numbering.lost_seq),
      gap_{numbering.gap_seq, numbering.gap, false},
      lost_gap_(numbering.lost_gap),
      owner_(owner),
      unsent_withdrawals_(static_cast<std::uint32_t>(numbering.withdrawals.size())),
      withdrawals_(numbering.withdrawals),
      unsure_until_(numbering.unsure_until) {
  for (std::size_t lane = 0; lane < lane_count; ++lane) pass(lane, passed[lane]);
}

Numbering Mailbox::numbering() const {
  Numbering numbering{last_seq_, lost_seq_, lost_gap_, gap_.reason, valid_seq(gap_.seq, gap_.sent), {}, unsure_until_};
  for (const Withdrawal& each : withdrawals_) numbering.withdrawals.push_back({each.id, valid_seq(each)});
  return numbering;
}

void Mailbox::restore(const EntryRef& entry, Seq seq, bool ever_sent, Time now, const Limits& limits,
                      Observer& observer) {
  const Message& message = entry->message();
  if (dedups(message) && (entry->is_late || !replace(message, now, observer))) {
    pass(entry->lane, message.position);
    return observer.on_leave(*entry, Fate::replaced, ever_sent);
  }
  append(entry, seq == 0 && ever_sent ? voided : seq);
  if (size_ > limits.mailbox_messages || bytes_ > limits.mailbox_bytes) shrink(limits, now, observer);
}

/// False, with no change, if the message that is held under its key is the newer one after all.
bool Mailbox::replace(const Message& newer, Time now, Observer& observer) {
  if (!by_dedup_key_) return true;
  const auto found = by_dedup_key_->find(dedup_scope(newer));
  if (found == by_dedup_key_->end()) return true;
  const auto [lane, index] = found->second;
  RAMEN_ASSERT(index < lanes_[lane].slots.size() && lanes_[lane].slots[index].entry);
  const Message& held = lanes_[lane].slots[index].entry->message();
  if (is_overtaken_by(newer, held)) return false;
  const auto is_as_wide = [](std::string_view name, std::string_view old) { return name.empty() || name == old; };
  if (!is_as_wide(newer.device(), held.device()) || !is_as_wide(newer.app(), held.app())) observer.on_replaced_here();
  remove(lanes_[lane], index, held.expires_at <= now ? Fate::expired : Fate::replaced, observer);
  tidy();
  return true;
}

std::size_t Mailbox::excess(std::size_t messages, std::size_t bytes) const {
  const std::size_t by_count = size_ > messages ? (size_ - messages) * (bytes_ / size_ + 1) : 0;
  return std::max(by_count, bytes_ - std::min(bytes_, bytes));
}

void Mailbox::shrink_to(std::size_t messages, std::size_t bytes, Time now, Observer& observer) {
  expire(now, observer);
  while (size_ > messages || bytes_ > bytes) {
    const auto lowest = std::find_if(lanes_.rbegin(), lanes_.rend(), [](const Lane& each) { return each.live > 0; });
    RAMEN_ASSERT(lowest != lanes_.rend());
    Lane& lane = *lowest;
    if (open_ && lane.head >= lane.cursor && observer.may_exceed(excess(messages, bytes))) break;
    lose(lane, lane.head, Gap::overflow);
    remove(lane, lane.head, Fate::dropped, observer);
  }
  tidy();
}

/// An open connection would pass over the number of one that it has yet to send, and so hide the loss.
void Mailbox::lose(Lane& lane, std::uint32_t index, Gap reason) {
  lose(reason, index < lane.cursor || !open_ ? valid_seq(lane, index) : 0);
}

/// Whether the client got a numbered message shows when it next acknowledges or connects. No reason hides a graver one
/// that has yet to be told.
void Mailbox::lose(Gap reason, Seq seq) {
  if (seq != 0) {
    lost_gap_ = lost_seq_ == 0 ? reason : graver(lost_gap_, reason);
    lost_seq_ = std::max(lost_seq_, seq);
  } else {
    gap_ = {0, valid_seq(gap_.seq, gap_.sent) == 0 ? graver(gap_.reason, reason) : reason, false};
  }
}

void Mailbox::withdraw(std::span<const MessageId> ids, const Limits& limits, Observer& observer) {
  std::size_t left = ids.size();
  for (Lane& lane : lanes_) {
    for (auto i = lane.head; i < lane.slots.size() && left > 0; ++i) {
      const Slot& slot = lane.slots[i];
      if (!slot.entry || !std::ranges::binary_search(ids, slot.entry->message().id)) continue;
      // A topic's message may have come from two logs.
      if (!slot.entry->log->is_for_topic()) --left;
      tell_withdrawn(slot.entry->message().id, slot.entry->message().published_at, slot.seq != 0, limits);
      remove(lane, i, Fate::withdrawn, observer);
    }
  }
  tidy();
}

void Mailbox::tell_withdrawn(const MessageId& id, Time published_at, bool ever_sent, const Limits& limits) {
  if (owner_ != Owner::device || (!ever_sent && published_at > unsure_until_)) return;
  if (withdrawals_.size() >= limits.mailbox_messages) return lose(Gap::overflow);
  withdrawals_.push_back({id});
  ++unsent_withdrawals_;
}

void Mailbox::open(Seq handled, bool is_foreign, Observer& observer) {
  if (is_foreign || !ack(handled, observer)) {
    handled = last_seq_ = std::max(last_seq_, handled);
    lose(Gap::reset);
  } else if (lost_seq_ != 0) {
    lose(lost_gap_);
  }
  lost_seq_ = 0;
  for (Lane& lane : lanes_) {
    for (auto i = lane.cursor; i < lane.slots.size(); ++i) {
      if (lane.slots[i].seq != 0 && valid_seq(lane, i) == 0) lane.slots[i].seq = voided;
    }
    lane.cursor = lane.head;
  }
  gap_ = {valid_seq(gap_.seq, gap_.sent), gap_.reason, false};
  for (Withdrawal& each : withdrawals_) each.seq = valid_seq(each);
  unsent_withdrawals_ = static_cast<std::uint32_t>(withdrawals_.size());
  // After a reset the client's number stands for other messages, so it must never acknowledge these.
  last_sent_ = handled;
  open_ = true;
}

Seq Mailbox::number(Seq had) {
  const Seq seq = valid_seq(had, false) != 0 ? had : ++last_seq_;
  RAMEN_ASSERT(seq > last_sent_);  // An ack is cumulative, so numbers must rise on a connection.
  return last_sent_ = seq;
}

void Mailbox::prefetch_unsent(Lane& lane) {
  const auto next = prefetch_messages(lane.slots, lane.cursor);
  lane.prefetched = static_cast<std::uint8_t>(next.size());
  for (const Slot& slot : next) {
    if (!slot.entry) continue;
    const auto json = slot.entry->message().json();
    for (std::size_t at = 0; at < std::min<std::size_t>(json.size(), 192); at += 64) prefetch(json.data() + at);
  }
}

std::optional<Delivery> Mailbox::take(Time now, Observer& observer) {
  RAMEN_ASSERT(open_);
  if (unsent_withdrawals_ > 0 && !has_gap_to_send()) {
    Withdrawal& next = withdrawals_[withdrawals_.size() - unsent_withdrawals_--];
    next.seq = number(next.seq);
    return Delivery{next.seq, nullptr, Gap::none, &next.id};
  }
  for (Lane& lane : lanes_) {
    while (lane.cursor < lane.slots.size() && !has_gap_to_send()) {
      if (lane.prefetched == 0) prefetch_unsent(lane);
      --lane.prefetched;
      Slot& slot = lane.slots[lane.cursor];
      if (!slot.entry) {
        ++lane.cursor;
        continue;
      }
      const Message& message = slot.entry->message();
      if (message.expires_at <= now) {
        observer.on_missed();
        remove(lane, lane.cursor, Fate::expired, observer);
      } else if (message.has_payload()) {
        ++lane.cursor;
        lane.passed = std::max(lane.passed, message.position);
        slot.seq = number(slot.seq);
        return Delivery{slot.seq, &message, Gap::none};
      } else if (is_damaged(*slot.entry)) {
        // One gap does for all that are known to be.
        lose(observer.gap_for_unreadable());
        remove_if([](const LogEntry& each) { return is_damaged(each) ? std::optional(Fate::dropped) : std::nullopt; },
                  observer);
      } else {
        observer.on_payload_needed();
        return std::nullopt;
      }
    }
  }
  tidy();
  if (!has_gap_to_send()) return std::nullopt;
  gap_ = {number(gap_.seq), gap_.reason, true};
  return Delivery{gap_.seq, nullptr, gap_.reason};
}

bool Mailbox::ack(Seq seq, Observer& observer) {
  if (seq > last_seq_) return false;
  const auto acknowledged = [seq](Seq valid) { return valid != 0 && valid <= seq; };
  if (lost_seq_ <= seq) lost_seq_ = 0;
  if (acknowledged(valid_seq(gap_.seq, gap_.sent))) gap_ = {};
  if (!withdrawals_.empty()) {
    std::vector<Withdrawal> left;
    std::uint32_t unsent = 0;
    for (std::size_t i = 0; i < withdrawals_.size(); ++i) {
      if (acknowledged(valid_seq(withdrawals_[i]))) continue;
      left.push_back(withdrawals_[i]);
      if (i + unsent_withdrawals_ >= withdrawals_.size()) ++unsent;
    }
    withdrawals_ = std::move(left);
    unsent_withdrawals_ = unsent;
  }
  for (Lane& lane : lanes_) {
    // Numbers rise up to the cursor. Valid ones beyond it, from an earlier connection, are all above `last_sent_`.
    const std::size_t end = seq > last_sent_ ? lane.slots.size() : lane.cursor;
    for (auto i = lane.head; i < end; ++i) {
      if (!lane.slots[i].entry) continue;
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
    for (auto i = lane.head; i < lane.slots.size(); ++i) {
      if (!lane.slots[i].entry) continue;
      const Time expires_at = lane.slots[i].entry->message().expires_at;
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

void Mailbox::remove_if(const std::function<std::optional<Fate>(const LogEntry&)>& fate_of, Observer& observer) {
  for (Lane& lane : lanes_) {
    for (auto i = lane.head; i < lane.slots.size(); ++i) {
      if (!lane.slots[i].entry) continue;
      if (const auto fate = fate_of(*lane.slots[i].entry)) remove(lane, i, *fate, observer);
    }
  }
  tidy();
}

void Mailbox::for_each_unsent(const std::function<bool(LogEntry&)>& visit) const {
  for (const Lane& lane : lanes_) {
    for (auto i = lane.cursor; i < lane.slots.size(); ++i) {
      if (lane.slots[i].entry && !visit(*lane.slots[i].entry)) return;
    }
  }
}

void Mailbox::append(const EntryRef& entry, Seq seq) {
  const Message& message = entry->message();
  Lane& lane = lanes_[entry->lane];
  if (dedups(message)) {
    if (!by_dedup_key_) by_dedup_key_ = std::make_unique<TextMap<Place>>();
    (*by_dedup_key_)[dedup_scope(message)] = {entry->lane, static_cast<std::uint32_t>(lane.slots.size())};
  }
  lane.expires_in_order = lane.live == 0 || (lane.expires_in_order && lane.last_expiry <= message.expires_at);
  lane.last_expiry = message.expires_at;
  next_expiry_ = std::min(next_expiry_, message.expires_at);
  bytes_ += message.size();
  footprint_ += message.footprint() + footprint_of(message);
  ++size_;
  ++lane.live;
  lane.slots.push_back({entry, seq});
}

void Mailbox::remove(Lane& lane, std::uint32_t index, Fate fate, Observer& observer) {
  const EntryRef entry = take_out(lane, index, fate == Fate::expired);
  observer.on_leave(*entry, fate, lane.slots[index].seq != 0);
}

EntryRef Mailbox::take_out(Lane& lane, std::uint32_t index, bool has_expired) {
  EntryRef entry = std::move(lane.slots[index].entry);
  RAMEN_ASSERT(entry && lane.live > 0 && index >= lane.head);
  const Message& message = entry->message();
  if (has_expired && message.has_default_ttl && owner_ != Owner::worker) lose(lane, index, Gap::expired);
  if (dedups(message)) by_dedup_key_->erase(dedup_scope(message));
  bytes_ -= message.size();
  footprint_ -= message.footprint() + footprint_of(message);
  --size_;
  --lane.live;
  lane.passed = std::max(lane.passed, message.position);
  while (lane.head < lane.slots.size() && !lane.slots[lane.head].entry) ++lane.head;
  lane.cursor = std::max(lane.cursor, lane.head);
  return entry;
}

/// Keeps memory in proportion to what is held, at a constant cost for each removal.
void Mailbox::tidy() {
  for (Lane& lane : lanes_) {
    if (lane.slots.size() > std::size_t{2} * lane.live) compact(lane);
  }
  if (by_dedup_key_ && by_dedup_key_->bucket_count() > 4 * by_dedup_key_->size() + 16) by_dedup_key_->rehash(0);
  if (size_ == 0) {
    RAMEN_ASSERT(bytes_ == 0 && footprint_ == 0);
    by_dedup_key_.reset();
    next_expiry_ = never;
  }
}

void Mailbox::compact(Lane& lane) {
  std::vector<Slot> kept;
  kept.reserve(std::size_t{2} * lane.live);
  std::uint32_t sent = 0;
  for (auto i = lane.head; i < lane.slots.size(); ++i) {
    Slot& slot = lane.slots[i];
    if (!slot.entry) continue;
    if (i < lane.cursor) ++sent;
    if (const Message& message = slot.entry->message(); dedups(message))
      by_dedup_key_->at(dedup_scope(message)).index = static_cast<std::uint32_t>(kept.size());
    kept.push_back(std::move(slot));
  }
  RAMEN_ASSERT(kept.size() == lane.live);
  lane.slots = std::move(kept);
  lane.head = 0;
  lane.cursor = sent;
}

}  // namespace ramen
