// How retained messages, which may be older than what a mailbox has, take their places in it.

#include <algorithm>
#include <map>

#include "core/mailbox.hpp"

namespace ramen {

void Mailbox::merge(std::span<const EntryRef> entries, bool repeats, Time now, Observer& observer) {
  enum class Held : std::uint8_t { no, unsent, sent };
  std::map<MessageId, Held> held;
  for (const EntryRef& entry : entries) held.emplace(entry->message().id, Held::no);
  for (Lane& lane : lanes_) {
    for (auto i = lane.head; i < lane.slots.size(); ++i) {
      const auto found = lane.slots[i].entry ? held.find(lane.slots[i].entry->message().id) : held.end();
      if (found == held.end()) continue;
      found->second = lane.slots[i].seq == 0 ? Held::unsent : Held::sent;
      if (repeats) observer.on_taken_out(take_out(lane, i)->message());
    }
  }
  for (const EntryRef& entry : entries) {
    const Message& message = entry->message();
    const Held was = held.at(message.id);
    if (was != Held::no && !repeats) continue;
    if (dedups(message) && (has_newer_than(message) || !replace(message, now, observer))) continue;
    observer.on_merged(message);
    append(entry, was == Held::sent ? voided : 0);
  }
  for (Lane& lane : lanes_) sort_unsent(lane);
  tidy();
}

bool Mailbox::has_newer_than(const Message& message) const {
  if (!by_dedup_key_) return false;
  const auto found = by_dedup_key_->find(dedup_scope(message));
  return found != by_dedup_key_->end() &&
         lanes_[found->second.lane].slots[found->second.index].entry->message().position > message.position;
}

void Mailbox::sort_unsent(Lane& lane) {
  const auto position_of = [](const Slot& slot) { return slot.entry->message().position; };
  compact(lane);
  const auto unsent = std::span(lane.slots).subspan(lane.cursor);
  if (std::ranges::is_sorted(unsent, {}, position_of)) return;
  std::ranges::sort(unsent, {}, position_of);
  lane.expires_in_order = false;
  // This brings the index of dedup keys up to date.
  compact(lane);
}

}  // namespace ramen
