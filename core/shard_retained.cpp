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

/// Many wide topics hold far more than one mailbox, and are not all read.
void Shard::gain(Device& device, std::span<const Gain> gains, Time now,
                 const std::function<Gained(const Gain&)>& read) {
  LoadedDevice& loaded = *device.loaded;
  Mailbox& mailbox = loaded.mailbox;
  const Limits& limits = limits_of(*device.user);
  MailboxObserver observer(*this, device, now);
  std::size_t count = 0;
  bool has_changed = false;
  for (const Gain& each : gains) {
    const Gained gained = count > lane_count * limits.mailbox_messages ? Gained{{}, Gap::overflow} : read(each);
    if (gained.gap != Gap::none) mailbox.lose(gained.gap);
    has_changed = has_changed || gained.gap != Gap::none || !gained.entries.empty();
    if (gained.entries.empty()) continue;
    count += gained.entries.size();
    mailbox.merge(gained.entries, each.replay.has_value(), now, observer);
  }
  if (!has_changed) return;
  mailbox.shrink(limits, now, observer);
  schedule(*device.user, mailbox.next_expiry());
  mark_unsaved(device);
  if (loaded.receiver) loaded.receiver->on_ready(true);
}

}  // namespace ramen
