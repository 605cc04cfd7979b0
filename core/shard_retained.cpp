// How a device gets what a topic has retained. The messages then are mail like any other.

#include "core/retention.hpp"
#include "core/shard_observer.hpp"

namespace ramen {

/// They join the log that the device reads, where dedup, notes and a restart find them. All are from before the shard's
/// position, and what the topic has retained since is still to be delivered.
void Shard::gain_retained(Device& device, std::span<const Gain> gains, Time now) {
  const Limits& limits = limits_of(*device.user);
  gain(device, gains, now, [&](const Gain& gain) {
    const Retained retained = options_.retention->lend(gain, limits, position_, now);
    const std::vector<MessageRef> messages = borrow(retained);
    const auto holds_it = [&gain](const Membership& each) { return covers(each.log->topic(), gain.topic); };
    TopicLog& log = *std::ranges::find_if(device.memberships, holds_it)->log;
    Gained gained{log.insert_older(messages), retained.gap};
    topics_.schedule(log, log.next_expiry());
    return gained;
  });
}

std::vector<MessageRef> Shard::borrow(const Retained& retained) {
  std::vector<MessageRef> messages;
  messages.reserve(retained.messages.size());
  for (const auto& message : retained.messages) messages.push_back(pool_.borrow(message));
  return messages;
}

Retained Shard::read_retained(const RetainedQuery& query, std::vector<MessageRef>& kept, Time now) {
  Retained page = options_.retention->lend(query, now);
  kept = borrow(page);
  return page;
}

/// Many wide topics hold far more than one mailbox. Once a priority has filled it twice, only higher ones are taken.
void Shard::gain(Device& device, std::span<const Gain> gains, Time now,
                 const std::function<Gained(const Gain&)>& read) {
  LoadedDevice& loaded = *device.loaded;
  Mailbox& mailbox = loaded.mailbox;
  const Limits& limits = limits_of(*device.user);
  MailboxObserver observer(*this, device, now);
  std::array<std::size_t, lane_count> counts{};
  bool has_changed = false;
  for (Gain each : gains) {
    const auto lanes =
        std::ranges::find_if(counts, [&](auto count) { return count > 2 * limits.mailbox_messages; }) - counts.begin();
    if (std::cmp_less(lanes, lane_count)) mailbox.lose(Gap::overflow);
    if (lanes == 0) break;
    each.lowest = static_cast<Priority>(lanes - 1);
    const Gained gained = read(each);
    if (gained.gap != Gap::none) mailbox.lose(gained.gap);
    has_changed = has_changed || gained.gap != Gap::none || !gained.entries.empty();
    if (gained.entries.empty()) continue;
    for (const EntryRef& entry : gained.entries) ++counts[static_cast<std::size_t>(entry->message().priority)];
    mailbox.merge(gained.entries, each.replay.has_value(), now, observer);
  }
  if (!has_changed) return;
  mailbox.shrink(limits, now, observer);
  schedule(*device.user, mailbox.next_expiry());
  mark_unsaved(device);
  if (loaded.receiver) loaded.receiver->on_ready(true);
}

}  // namespace ramen
