#include <algorithm>
#include <unordered_set>

#include "core/shard_observer.hpp"
#include "core/store_errors.hpp"
#include "core/subscription_cost.hpp"

// Devices' subscriptions, and what they may cost.
namespace ramen {
namespace {

/// What the store holds for the subscriptions of a user whose devices are loaded: each message once, and its entries.
Usage usage_of_topics(const User& user) {
  Usage usage;
  std::unordered_set<Position> seen;
  for (const Device* device : user.devices) {
    device->loaded->mailbox.for_each([&](const LogEntry& entry, Seq, bool) {
      const Message& message = entry.message();
      if (message.topic().empty()) return;
      usage.all += Mailbox::footprint_of(message);
      if (seen.insert(message.position).second) usage.add({message.footprint(), message.payload_bytes()});
    });
  }
  return usage;
}

}  // namespace

TopicSet Shard::topics_of(const Device& device) {
  std::vector<std::string> topics;
  for (const Membership& membership : device.memberships) {
    if (membership.is_subscription) topics.emplace_back(membership.log->topic());
  }
  return TopicSet(std::move(topics));
}

/// None for no device.
DeviceTopics Shard::topics_apart(const Device* device) {
  if (!device) return {};
  if (device->loaded) return device->loaded->profile.topics_apart();
  // Its record need not be read unless it has some.
  return device->user->grants || !device->memberships.empty() ? decode_device(device->record).profile.topics_apart()
                                                              : DeviceTopics();
}

const Grants* Shard::grants_for(const std::string& name, const std::optional<Grants>& given) const {
  static const Grants none;
  if (options_.is_shared) return given ? &*given : nullptr;
  const User* user = find(name);
  return user && user->grants ? user->grants.get() : &none;
}

/// Of a loaded device.
void Shard::apply_topics(Device& device, const NewTopics& topics, Time now) {
  DeviceProfile& profile = device.loaded->profile;
  const Grants& granted = topics.apart.granted;
  TopicSet hidden;
  for (const auto& topic : topics.apart.own.list()) {
    if (granted.topics.covers(topic)) hidden.add(topic);
  }
  if (hidden != profile.hidden || granted.topics != profile.granted.topics) mark_unsaved(device);
  profile.hidden = std::move(hidden);
  profile.granted = granted;
  set_topics(device, topics.all, now);
  if (topics.takes_any_back()) take_back(device, topics, now);
  if (options_.retention && !topics.gains.empty()) gain_retained(device, topics.gains, now);
}

void Shard::take_back(Device& device, const NewTopics& topics, Time now) {
  const auto fate_of = [&topics](const LogEntry& entry) -> std::optional<Fate> {
    const auto topic = entry.message().topic();
    return !topic.empty() && topics.takes_back(topic) ? std::optional(Fate::dropped) : std::nullopt;
  };
  MailboxObserver observer(*this, device, now);
  device.loaded->mailbox.remove_if(fate_of, observer);
  if (!topics.taken_back.list().empty()) drop_volatile(device);
}

Shard::ChangedTopics Shard::change_topics(const TopicChange& change, Time now) {
  using Kind = TopicChange::Kind;
  if (const User* user = find(change.key.user); user && change.is_device_assumed && !options_.is_shared) {
    std::vector<DeviceName> names;
    names.reserve(user->devices.size());
    for (const Device* each : user->devices) names.push_back(each->name());
    check_assumed_device(change.key, names);
  }
  Device* device = find_device(change.key);
  Receiver* receiver = device && device->loaded ? device->loaded->receiver : nullptr;
  if (change.kind == Kind::renew && !receiver) throw not_connected();
  const DeviceTopics before = topics_apart(device);
  const NewTopics topics = topics_after(before, change, grants_for(change.key.user, change.grants), limits_);
  if (change.kind == Kind::read || (!device && change.kind != Kind::add)) return {topics.apart};
  if (change.kind == Kind::add) check_room_for(change.key, topics.all);

  if (!device) device = &make_device(change.key, change.ephemeral, now);
  LoadedDevice& loaded = load(*device, now);
  apply_topics(*device, topics, now);
  if (change.kind != Kind::regrant) touch(*device, now);
  const bool is_news = before.granted.topics != topics.apart.granted.topics ||
                       (change.kind == Kind::regrant && before.own != topics.apart.own);
  if (receiver) receiver->on_topics_changed(change.key.user, topics.apart);
  if (receiver && is_news) {
    loaded.has_new_topics = true;
    receiver->on_ready(true);
  }
  if (receiver && change.kind == Kind::renew) {
    loaded.has_token = true;
    receiver->on_renewed(change.principal);
  }
  park(*device, now);
  update_charges();
  return {topics.apart, device->unsaved_change != 0};
}

TopicSet Shard::change_grants(const GrantChange& change, Time now) {
  const TopicSet before = grants_for(change.user, {})->topics;
  TopicSet after = grants_after(before, change, limits_);
  if (change.kind == TopicChange::Kind::read) return after;
  // They count as the subscriptions of one more device.
  if (change.kind == TopicChange::Kind::add && after != before) check_room_for({change.user, {"", ""}}, after);
  User& user = make_user(change.user);
  set_grants(user, after);
  mark_dirty(user);
  for (const Device* device : user.devices) change_topics(regrant_of(change, device->name()), now);
  if (!user.grants) schedule(user, now);
  update_charges();
  return after;
}

void Shard::set_grants(User& user, TopicSet topics) {
  const auto bytes = [&user] {
    if (!user.grants) return std::size_t{0};
    std::size_t sum = UserLogs::own_bytes;
    for (const auto& topic : user.grants->topics.list()) sum += TopicLogs::membership_bytes(topic);
    return sum;
  };
  grant_bytes_ -= bytes();
  user.grants = topics.list().empty() ? nullptr : std::make_unique<Grants>(Grants{std::move(topics)});
  grant_bytes_ += bytes();
  user.is_record_stale = true;
}

/// Of a loaded device. What its mailbox has stays there.
void Shard::set_topics(Device& device, TopicSet topics, Time now) {
  TopicSet& held = device.loaded->profile.topics;
  if (topics == held) return;
  count_event_subscriber(held, false);
  count_event_subscriber(topics, true);
  for (std::size_t i = device.memberships.size(); i-- > 0;) {
    if (!topics.has(held.list()[i])) topics_.leave(device, i, now);
  }
  for (const auto& topic : topics.list()) {
    if (!held.has(topic)) topics_.join(device, topic, position_, true);
  }
  std::ranges::sort(device.memberships, {}, [](const Membership& membership) { return membership.log->topic(); });
  held = std::move(topics);
  have_holds_changed_ = have_holds_changed_ || device.loaded->pace_ticket != 0;
  mark_unsaved(device);
}

/// Throws unless the device may hold `topics`. What does not grow is always allowed, so a lowered limit locks no one
/// out.
void Shard::check_room_for(const DeviceKey& key, const TopicSet& topics) {
  if (is_queue(key.user) || topics.list().empty()) return;
  const Device* changed = find_device(key);
  const TopicSet before = changed ? topics_of(*changed) : TopicSet();
  if (before == topics) return;
  const User* user = find(key.user);
  SubscriptionCost others;
  for (std::size_t i = 0; user && i < user->devices.size(); ++i) {
    if (user->devices[i] == changed) continue;
    for (const Membership& membership : user->devices[i]->memberships) others.add(membership.log->topic());
  }
  const std::size_t cost = others.with(topics.list());
  const std::size_t most_stored = stored_bytes_for_subscriptions(cost, limits_.stored_bytes);
  const std::size_t most_resident = stored_bytes_for_subscriptions(cost, limits_.resident_bytes);
  const bool passes_share = cost > user_subscription_bytes(limits_);
  const bool passes_all = quotas_.subscription_bytes.used() >= all_subscription_bytes(limits_);
  const bool passes_store = quotas_.stored_bytes.used() >= most_stored;
  const bool passes_memory = quotas_.resident_bytes() >= most_resident;
  if (!(passes_share || passes_all || passes_store || passes_memory) || (changed && cost <= others.with(before.list())))
    return;
  const auto* least = limits_.resident_bytes < limits_.stored_bytes ? "--max-resident-bytes" : "--max-stored-bytes";
  if (passes_share) throw subscriptions_pass_share(cost, user_subscription_bytes(limits_), least);
  if (passes_all) {
    throw Error(Cause::store_full, "subscriptions have filled {} bytes, half of {}", all_subscription_bytes(limits_),
                least);
  }
  throw Error(Cause::store_full, "the store holds over {} bytes, past which this user may not subscribe to more ({})",
              passes_store ? most_stored : most_resident, passes_store ? "--max-stored-bytes" : "--max-resident-bytes");
}

/// A broadcast takes no room for an offline device until that comes for it. Acks make room, so mailboxes may always
/// have an eighth, and a short backlog is always let in.
void Shard::check_room_for_backlog(const Device& device) const {
  const bool is_full =
      quotas_.stored_bytes.used() >= limits_.stored_bytes || quotas_.resident_bytes() >= limits_.resident_bytes;
  if (device.loaded || !is_full || quotas_.mailbox_bytes.used() < most_index_bytes(limits_) / 8) return;
  std::size_t bytes = 0;
  for (const Membership& membership : device.memberships)
    bytes += membership.log->usage().all - membership.log->usage().payloads;
  if (bytes > 32 * kib)
    throw Error(Cause::store_full,
                "there is no room for another mailbox just now (--max-stored-bytes, --max-resident-bytes)");
}

/// A quick look, which may count a message more than once.
bool Shard::may_pass_share(const User& user) const {
  Usage usage;
  std::unordered_set<const Log*> seen;
  for (const Device* device : user.devices) {
    if (device->loaded) {
      usage.add({device->loaded->mailbox.footprint(), device->loaded->mailbox.bytes()});
      continue;
    }
    for (const Membership& membership : device->memberships) {
      if (user.devices.size() == 1 || seen.insert(membership.log).second) usage.add(membership.log->usage());
    }
  }
  return !user.is_queue && usage.passes_quarter(limits_);
}

/// Anyone may subscribe and never acknowledge, and so make the store keep what it would have let go. The largest
/// mailboxes overflow first.
void Shard::trim_to_share(User& user, Time now) {
  std::size_t most = 0;
  for (Device* device : user.devices) most = std::max(most, load(*device, now).mailbox.bytes());
  while (usage_of_topics(user).passes_quarter(limits_)) {
    most = most / 4 * 3;
    for (Device* device : user.devices) {
      Mailbox& mailbox = device->loaded->mailbox;
      if (mailbox.bytes() <= most) continue;
      MailboxObserver observer(*this, *device, now);
      observer.is_firm = true;
      mailbox.shrink_to(mailbox.size(), most, now, observer);
      wake_for_event(*device);
    }
  }
  for (Device* device : user.devices) park(*device, now);
}

}  // namespace ramen
