#include "core/shard.hpp"

#include <algorithm>

#include "core/shard_observer.hpp"
#include "core/store_errors.hpp"

namespace ramen {

Shard::Shard(const Limits& limits, Quotas& quotas, Options options)
    : limits_(limits),
      queue_limits_(limits_of_queues(limits)),
      quotas_(quotas),
      options_(options),
      entry_bytes_(quotas.stored_bytes, 0),
      subscription_bytes_(quotas.subscription_bytes, 0),
      device_count_(quotas.devices, 0) {
  for (Quota& quota : quotas.event_subscribers) event_subscribers_.emplace_back(quota, 0);
}

void Shard::deliver(std::span<const Publication> publications, Time now) {
  std::vector<MessageRef> burst;
  for (const Publication& publication : publications) {
    const bool is_for_topic = publication.users.empty();
    if (!burst.empty() && !(is_for_topic && publication.message->topic() == burst.front()->topic())) {
      fan_out(std::exchange(burst, {}), now);
    }
    RAMEN_ASSERT(publication.message->position > position_);
    position_ = publication.message->position;
    if (is_for_topic) {
      burst.push_back(hold(publication));
    } else if (const MessageRef message = hold(publication)) {
      route(message, publication.users, now);
    }
  }
  if (!burst.empty()) fan_out(burst, now);
  update_charges();
}

/// The messages share a topic. Reaching a subscriber's memory costs more than queueing, so each is visited once.
void Shard::fan_out(std::span<const MessageRef> messages, Time now) {
  if (messages.front()->topic() == loss_topic) {
    for (const MessageRef& notice : messages) pass_on_loss(notice, now);
    return;
  }
  const bool is_scarce = is_room_scarce();
  index_.match(messages.front()->topic(), [&](Device& device) {
    enqueue(*device.user, &device, messages, now);
    // The sweep makes the exact check, once a device that keeps up has had time to acknowledge.
    if (is_scarce && may_pass_share(*device.user)) schedule(*device.user, now + std::chrono::seconds(1));
  });
}

/// Null if none of the recipients can be here.
MessageRef Shard::hold(const Publication& publication) {
  const auto& users = publication.users;
  if (!users.empty() && std::ranges::none_of(users, [this](const auto& user) { return owns(user); })) return {};
  return MessageRef(publication.message, options_.saved ? &changes_.released : nullptr);
}

void Shard::route(const MessageRef& message, const std::vector<std::string>& users, Time now) {
  if (users.empty()) return fan_out({&message, 1}, now);
  for (const auto& name : users) {
    if (!owns(name)) continue;
    User& user = make_user(name);
    if (message->position <= user.restored_as_of) continue;
    user.keep_until = std::max(user.keep_until, message->expires_at);
    bool matched = false;
    for (const auto& device : user.devices) {
      if (!device->profile.name.matches(*message)) continue;
      matched = true;
      if (user.waiting) {
        // A device that has only subscribed has yet to claim what waits.
        MailboxObserver observer(*this, user, nullptr, now);
        user.waiting->replace_waiting(*message, device->profile.name.device, device->profile.name.app, now, observer);
      }
      enqueue(user, device.get(), {&message, 1}, now);
    }
    if (!matched) enqueue(user, nullptr, {&message, 1}, now);
  }
}

void Shard::enqueue(User& user, Device* device, std::span<const MessageRef> messages, Time now) {
  Mailbox& mailbox = device ? device->mailbox : make_waiting(user);
  const Limits& limits = user.is_queue ? queue_limits_ : limits_;
  MailboxObserver observer(*this, user, device, now);
  bool is_urgent = false;
  for (const MessageRef& message : messages) {
    count_entry(*message);
    mailbox.push(message, now, limits, observer);
    stats_.depth.record(mailbox.size());
    if (message->expires_at < user.due) schedule(user, message->expires_at);
    is_urgent = is_urgent || message->priority == Priority::high;
  }
  if (device && device->receiver) device->receiver->on_ready(is_urgent);
}

Device& Shard::connect(const ConnectRequest& request, Receiver& receiver, Time now) {
  const Device* known = find_device(request.key);
  const Seq last_seq = known ? known->mailbox.last_seq() : 0;
  if (request.seq > std::max(last_seq, max_unknown_seq)) throw unknown_seq(request.seq, last_seq);
  RAMEN_ASSERT(owns(request.key.user));
  if (request.topics) check_room_for(request.key, *request.topics);
  Device& device = make_device(request.key, request.ephemeral, now);
  detach(device, CloseReason::replaced);
  device.mailbox.close();
  device.profile.context = request.context;
  device.profile.ephemeral = request.ephemeral;
  // What the client has handled is acknowledged, even if it has since lost its right to the topic.
  MailboxObserver observer(*this, device, now);
  device.mailbox.ack(request.seq, observer);
  apply_topics(device, request, now);
  claim_waiting(device, request.seq, now);

  if (request.seq > device.mailbox.last_seq()) {
    mark_unsaved(device);
  } else if (request.seq > 0) {
    device.profile.last_ack = now;
  }
  device.mailbox.open(request.seq, observer);
  device.receiver = &receiver;
  report_presence(device, std::nullopt);
  touch(device, now);
  return device;
}

/// Messages wait only while no device matches, so a device that finds some has never been sent anything.
void Shard::claim_waiting(Device& device, Seq handled, Time now) {
  User& user = *device.user;
  if (!user.waiting) return;
  auto messages = user.waiting->extract([&](const Message& message) { return device.profile.name.matches(message); });
  // What overflowed may have been for any device, so each new one is told, for as long as it could have lived.
  // Its last number cannot show that it is new, because a crash moves that on.
  const bool is_new = handled == 0 && device.profile.last_ack == Time();
  if (user.waiting->gap() != Gap::none && (!messages.empty() || is_new)) {
    device.mailbox.raise_gap(user.waiting->gap());
    mark_unsaved(device);
  }
  if (messages.empty()) return;
  for (auto& message : device.mailbox.extract([](const Message&) { return true; })) {
    messages.push_back(std::move(message));
  }
  std::ranges::sort(messages, {}, [](const MessageRef& message) { return message->position; });
  for (const MessageRef& message : messages) uncount_entry(*message);
  enqueue(user, &device, messages, now);
  mark_unsaved(device);
}

void Shard::detach(Device& device, CloseReason reason) {
  if (!device.receiver) return;
  report_presence(device, reason);
  std::exchange(device.receiver, nullptr)->on_detached(reason);
}

void Shard::disconnect(Device& device, Time now, CloseReason reason) {
  report_presence(device, reason);
  device.receiver = nullptr;
  device.mailbox.close();
  touch(device, now);
}

std::optional<Delivery> Shard::take(Device& device, Time now) {
  RAMEN_ASSERT(device.receiver != nullptr);
  if (device.mailbox.last_seq() >= device.reserved_seq) return std::nullopt;
  device.user->numbered = true;
  MailboxObserver observer(*this, device, now);
  return device.mailbox.take(now, observer);
}

std::size_t Shard::ack(const DeviceKey& key, Seq seq, Time now) {
  Device* device = find_device(key);
  const Seq last_seq = device ? device->mailbox.last_seq() : 0;
  if (seq > last_seq) throw unknown_seq(seq, last_seq);
  if (!device) return 0;
  MailboxObserver observer(*this, *device, now);
  device->mailbox.ack(seq, observer);
  device->mailbox.expire(now, observer);
  if (seq > 0) device->profile.last_ack = now;
  touch(*device, now);
  return device->mailbox.size();
}

UserReport Shard::report(std::string_view name, std::string_view device_id, Time now) {
  UserReport report;
  const auto found = users_.find(name);
  if (found == users_.end()) return report;
  User& user = found->second;
  expire(user, now);
  if (user.waiting) report.waiting = user.waiting->size();
  for (const auto& device : user.devices) {
    auto& entry = report.devices.emplace_back();
    entry.id = DeviceKey{*user.name, device->profile.name}.id();
    entry.profile = device->profile;
    entry.profile.trim_undelivered();
    entry.online = device->receiver != nullptr;
    if (entry.online) entry.profile.last_seen = now;
    entry.pending_count = device->mailbox.size();
    if (entry.id != device_id) continue;
    device->mailbox.for_each([&](const Message& message, Seq, bool ever_sent) {
      entry.pending.push_back({message.id, std::string(message.type()), message.published_at, ever_sent});
    });
  }
  return report;
}

bool Shard::forget(std::string_view name, std::string_view device_id, Time now) {
  const User* user = find(name);
  if (!user) return false;
  for (const auto& device : user->devices) {
    if (DeviceKey{*user->name, device->profile.name}.id() != device_id) continue;
    remove_device(*device, now);
    return true;
  }
  return false;
}

const User* Shard::find(std::string_view user) const {
  const auto found = users_.find(user);
  return found == users_.end() ? nullptr : &found->second;
}

User& Shard::make_user(const std::string& name) {
  auto& [key, user] = *users_.try_emplace(name).first;
  user.name = &key;
  user.is_queue = is_queue(key);
  return user;
}

Mailbox& Shard::make_waiting(User& user) {
  if (!user.waiting) {
    user.waiting = std::make_unique<Mailbox>(Mailbox::Owner::none);
    ++waiting_mailboxes_;
  }
  return *user.waiting;
}

Device* Shard::find_device(const DeviceKey& key) {
  const User* user = find(key.user);
  if (!user) return nullptr;
  const auto found =
      std::ranges::find_if(user->devices, [&](const auto& each) { return each->profile.name == key.name; });
  return found == user->devices.end() ? nullptr : found->get();
}

void Shard::mark_dirty(User& user) {
  if (options_.saved && !std::exchange(user.dirty, true)) changes_.users.push_back(*user.name);
}

void Shard::mark_unsaved(Device& device) {
  if (options_.saved) device.unsaved_change = ++stamp_;
  mark_dirty(*device.user);
}

/// A message is charged once, wherever it is; each mailbox that holds it adds a little.
void Shard::update_charges() {
  entry_bytes_.resize(mailbox_bytes_ + waiting_mailboxes_ * waiting_user_bytes);
  subscription_bytes_.resize(topic_bytes_ + index_.footprint());
}

}  // namespace ramen
