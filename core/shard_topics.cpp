#include <algorithm>
#include <unordered_set>

#include "core/shard_observer.hpp"
#include "core/store_errors.hpp"

// Devices' subscriptions, and what they may cost.
namespace ramen {
namespace {

/// What the store holds for a user's subscriptions: each message once, and its entries.
std::size_t topic_message_bytes(const User& user) {
  std::size_t bytes = 0;
  std::unordered_set<Position> seen;
  for (const auto& device : user.devices) {
    device->mailbox.for_each([&](const Message& message, Seq, bool) {
      if (message.topic().empty()) return;
      bytes += Mailbox::footprint_of(message) + (seen.insert(message.position).second ? message.footprint() : 0);
    });
  }
  return bytes;
}

}  // namespace

void Shard::apply_topics(Device& device, const ConnectRequest& request, Time now) {
  TopicSet kept = device.profile.topics;
  TopicSet lost;
  for (const auto& topic : device.profile.topics.list()) {
    if (!request.allowed || request.allowed->covers(topic)) continue;
    kept.remove(topic);
    lost.add(topic);
  }
  set_topics(device, request.topics.value_or(kept));
  if (!request.allowed) return;
  MailboxObserver observer(*this, device, now);
  device.mailbox.revoke(
      [&](const Message& message) {
        const auto topic = message.topic();
        if (topic.empty()) return false;
        return !request.allowed->covers(topic) || (lost.covers(topic) && !device.profile.topics.covers(topic));
      },
      observer);
}

Device* Shard::change_topics(const TopicChange& change, Time now) {
  Device* device = find_device(change.key);
  if (change.kind == TopicChange::Kind::read || (!device && change.kind == TopicChange::Kind::remove)) return device;
  TopicSet topics = device ? device->profile.topics : TopicSet();
  if (change.kind == TopicChange::Kind::add) {
    topics.add(change.topic);
    topics.check_size(limits_);
    check_room_for(change.key, topics);
  } else {
    topics.remove(change.topic);
  }
  if (!device) device = &make_device(change.key, change.ephemeral, now);
  set_topics(*device, std::move(topics));
  touch(*device, now);
  return device;
}

void Shard::set_topics(Device& device, TopicSet topics) {
  if (topics == device.profile.topics) return;
  count_event_subscriber(device.profile.topics, false);
  count_event_subscriber(topics, true);
  topic_bytes_ += topics.footprint() - device.profile.topics.footprint();
  device.profile.topics = std::move(topics);
  index_.assign(device, device.profile.topics);
  mark_unsaved(device);
}

/// Throws unless the device may hold `topics`. What does not grow is always allowed, so a lowered limit locks no one
/// out.
void Shard::check_room_for(const DeviceKey& key, const TopicSet& topics) {
  const Device* changed = find_device(key);
  if (is_queue(key.user) || topics.list().empty() || (changed && changed->profile.topics == topics)) return;
  const User* user = find(key.user);
  const auto cost_with = [&](const TopicSet& own) {
    std::size_t bytes = 0;
    std::unordered_set<std::string_view> seen;
    const auto add = [&](const TopicSet& held) {
      bytes += held.footprint();
      for (const auto& topic : held.list())
        bytes += seen.insert(topic).second ? TopicIndex<Device>::footprint_of(topic) : 0;
    };
    add(own);
    for (std::size_t i = 0; user && i < user->devices.size(); ++i) {
      if (user->devices[i].get() != changed) add(user->devices[i]->profile.topics);
    }
    return bytes;
  };

  const std::size_t cost = cost_with(topics);
  const std::size_t most_stored = stored_bytes_for_subscriptions(cost, limits_);
  const bool passes_share = cost > user_subscription_bytes(limits_);
  const bool passes_all = quotas_.subscription_bytes.used() >= all_subscription_bytes(limits_);
  const bool passes_store = quotas_.stored_bytes.used() >= most_stored;
  if ((!passes_share && !passes_all && !passes_store) || (changed && cost <= cost_with(changed->profile.topics)))
    return;
  if (passes_share) {
    throw Error(
        Status::invalid, "too_many_subscriptions",
        "this user's subscriptions would take {} bytes; the most is {} (8 MiB, or an eighth of --max-stored-bytes)",
        cost, user_subscription_bytes(limits_));
  }
  if (passes_all) {
    throw Error(Cause::store_full, "subscriptions have filled {} bytes, half of --max-stored-bytes",
                all_subscription_bytes(limits_));
  }
  throw Error(Cause::store_full,
              "the store holds over {} bytes, past which this user may not subscribe to more (--max-stored-bytes)",
              most_stored);
}

bool Shard::is_room_scarce() const {
  return quotas_.stored_bytes.used() > scarce_stored_bytes(limits_);
}

/// A quick look, which counts a message in each mailbox that has it.
bool Shard::may_pass_share(const User& user) const {
  std::size_t bytes = 0;
  for (const auto& device : user.devices) bytes += device->mailbox.footprint();
  return !user.is_queue && bytes > user_topic_message_bytes(limits_);
}

/// Anyone may subscribe and never acknowledge, and so make the store keep what it would have let go. The largest
/// mailboxes overflow first.
void Shard::hold_to_share(User& user, Time now) {
  std::size_t most = 0;
  for (const auto& device : user.devices) most = std::max(most, device->mailbox.bytes());
  while (topic_message_bytes(user) > user_topic_message_bytes(limits_)) {
    most = most / 4 * 3;
    for (const auto& device : user.devices) {
      if (device->mailbox.bytes() <= most) continue;
      MailboxObserver observer(*this, *device, now);
      device->mailbox.shrink_to(limits_.mailbox_messages, most, now, observer);
      if (device->receiver) device->receiver->on_ready(false);
    }
  }
}

void Shard::pass_on_loss(const MessageRef& notice, Time now) {
  std::unordered_set<const Device*> relays;
  index_.overlap(notice->dedup_key(), [&](Device& device) {
    if (is_relay_queue(*device.user->name)) {
      if (relays.insert(&device).second) enqueue(*device.user, &device, {&notice, 1}, now);
      return;
    }
    device.mailbox.raise_gap(Gap::overflow);
    mark_dirty(*device.user);
    if (device.receiver) device.receiver->on_ready(false);
  });
}

}  // namespace ramen
