#include <algorithm>

#include "core/prefetch_mail.hpp"
#include "core/shard_observer.hpp"

// How a message reaches its logs, and the mailboxes that read them. It visits no offline subscriber.
namespace ramen {

void Shard::deliver(std::span<const Publication> publications, Time now) {
  std::vector<MessageRef> messages;
  std::vector<const std::string*> names;
  std::vector<User*> users;
  const auto flush = [&] {
    for (const std::string* name : names) users.push_back(&make_user(*name));
    prefetch_mail(users);
    for (std::size_t i = 0; i < users.size(); ++i) {
      position_ = messages[i]->position;
      route(*users[i], messages[i], now);
    }
    if (users.empty() && !messages.empty()) {
      position_ = messages.back()->position;
      fan_out(messages, now);
    }
    messages.clear();
    names.clear();
    users.clear();
  };
  // `messages` is a run for one topic, or else has one for each of `names`.
  for (const Publication& publication : publications) {
    RAMEN_ASSERT(publication.message->position > position_);
    if (publication.message->is_note()) {
      flush();
      position_ = publication.message->position;
      deliver_note(publication, now);
      continue;
    }
    const bool goes_on =
        messages.empty() ||
        (publication.users.empty() ? names.empty() && publication.message->topic() == messages.front()->topic()
                                   : !names.empty());
    if (!goes_on) flush();
    const MessageRef message = keep(publication);
    if (publication.users.empty()) messages.push_back(message);
    for (const auto& user : publication.users) {
      if (!owns(user)) continue;
      messages.push_back(message);
      names.push_back(&user);
      if (names.size() == prefetch_batch) flush();
    }
  }
  flush();
  if (!publications.empty()) position_ = publications.back().message->position;
  evict();
  update_charges();
}

/// Null if none of the recipients can be here.
MessageRef Shard::keep(const Publication& publication) {
  const auto& users = publication.users;
  if (!users.empty() && std::ranges::none_of(users, [this](const auto& user) { return owns(user); })) return {};
  return pool_.keep(publication.message);
}

/// The messages share a topic. Reaching a subscriber's memory costs more than queueing, so each is visited once.
void Shard::fan_out(std::span<const MessageRef> messages, Time now, const CountListed& listed, Log::Arrival arrival) {
  const std::string_view topic = messages.front()->topic();
  if (topic == loss_topic) {
    for (const MessageRef& notice : messages) pass_on_loss(notice, now, listed);
    return;
  }
  bool has_subscriber = false;
  topics_.index().match(topic, [&](TopicLog& log) {
    has_subscriber = has_subscriber || !log.loaded.empty() || log.behind[log.lane_of(*messages.front())] > 0;
    fan_out_on(log, messages, now, listed, arrival);
  });
  record_on_topic(messages, has_subscriber);
}

void Shard::fan_out_on(TopicLog& log, std::span<const MessageRef> messages, Time now, const CountListed& listed,
                       Log::Arrival arrival) {
  const bool is_scarce = is_room_scarce();
  std::vector<EntryRef> entries;
  entries.reserve(messages.size());
  for (const MessageRef& message : messages) entries.push_back(append(log, message, now, listed, arrival));
  for (Device* device : log.loaded) {
    enqueue(*device, entries, now);
    // The sweep makes the exact check, once a device that keeps up has had time to acknowledge.
    if (is_scarce && may_pass_share(*device->user)) schedule(*device->user, now + std::chrono::seconds(1));
  }
  entries.clear();
  if (is_scarce && !log.offline.empty() && log_totals_.of_topics.passes_quarter(limits_)) {
    log.checks_shares = true;
    start_visits(log);
  }
}

EntryRef Shard::append(TopicLog& log, const MessageRef& message, Time now, const CountListed& listed,
                       Log::Arrival arrival) {
  const Message& added = *message;
  const Claims claims{log.behind[log.lane_of(added)], listed ? listed(log, added.position) : 0, false};
  LogObserver observer(*this, log);
  topics_.schedule(log, added.expires_at);
  return log.append(message, claims, arrival, now, log.is_internal() ? queue_limits_ : limits_, observer);
}

/// Relays read the notices as a topic, and pass them on. All others get a gap.
void Shard::pass_on_loss(const MessageRef& notice, Time now, const CountListed& listed) {
  const Message& message = *notice;
  topics_.index().overlap(message.dedup_key(), [&](TopicLog& log) {
    log.mark_lost(message.position);
    if (options_.saved) topics_.mark_dirty(log);
    for (Device* device : log.loaded) {
      if (!MailboxObserver(*this, *device, now).minds_losses()) continue;
      device->loaded->mailbox.lose(Gap::overflow);
      mark_dirty(*device);
      wake_for_event(*device);
    }
  });
  TopicLog* notices = topics_.find(TopicLogs::key_of(loss_topic, true));
  if (!notices) return;
  const EntryRef entry = append(*notices, notice, now, listed, Log::Arrival::usual);
  for (Device* device : notices->loaded) {
    if (is_for(*device, message)) enqueue(*device, {&entry, 1}, now);
  }
}

/// Whether a notice of a loss is.
bool Shard::is_for(const Device& device, const Message& message) {
  return is_relay_queue(*device.user->name) &&
         std::ranges::any_of(device.memberships, [&](const Membership& membership) {
           return overlap(membership.log->topic(), message.dedup_key());
         });
}

void Shard::route(User& user, const MessageRef& message, Time now, std::uint32_t listed) {
  const Message& added = *message;
  UserLog& log = make_log(user, address_of(added), now);
  user.logs->keep_until = std::max(user.logs->keep_until, added.expires_at);
  if (added.has_fallback()) user.logs->outlast_fallback(added.expires_at);
  schedule(user, added.expires_at);

  bool is_late = false;
  if (!added.dedup_key().empty() && !log.is_internal()) {
    if (!user.recent_keys) user.recent_keys = std::make_unique<RecentKeys>();
    is_late = user.recent_keys->comes_late(added);
  }
  const Claims claims = claims_on(user, log, added, listed);
  LogObserver observer(*this, user);
  const EntryRef entry = user.logs->append(log, message, claims, is_late ? Log::Arrival::late : Log::Arrival::usual,
                                           now, limits_of(user), observer);
  schedule_fallback(user, *entry);
  if (user.logs->dirty) mark_dirty(user);
  if (user.logs->has_partly_replaced) schedule(user, now);
  for (Device* device : user.devices) {
    if (device->loaded && device->loaded->profile.name.matches(log.address)) enqueue(*device, {&entry, 1}, now);
  }
}

/// On a shared store only mailboxes need what is here.
Claims Shard::claims_on(const User& user, const UserLog& log, const Message& message, std::uint32_t listed) const {
  if (options_.is_shared) return {};
  ClaimCount count(message, log.lane_of(message));
  for (const Device* device : user.devices) {
    if (const DeviceHead head = device->head(); head.matches(log.address)) count.add(head, !device->loaded);
  }
  return count.claims(listed, log.is_internal());
}

UserLogs& Shard::make_logs(User& user) {
  if (!user.logs) user.logs = std::make_unique<UserLogs>(log_totals_, is_internal(*user.name));
  return *user.logs;
}

UserLog& Shard::make_log(User& user, const DeviceName& address, Time now) {
  const auto is_read = [&user](const UserLog& log) {
    return std::ranges::any_of(user.devices, [&](const Device* each) { return each->head().matches(log.address); });
  };
  LogObserver observer(*this, user);
  return make_logs(user).make_within_bound(address, user.devices.size(), is_read, now, observer);
}

void Shard::enqueue(Device& device, std::span<const EntryRef> entries, Time now) {
  LoadedDevice& loaded = *device.loaded;
  User& user = *device.user;
  const Limits& limits = limits_of(user);
  MailboxObserver observer(*this, device, now);
  bool is_urgent = false;
  for (const EntryRef& entry : entries) {
    const Message& message = entry->message();
    observer.count(message);
    loaded.mailbox.push(entry, now, limits, observer);
    stats_.depth.record(loaded.mailbox.size());
    if (message.expires_at < user.due) schedule(user, message.expires_at);
    is_urgent = is_urgent || message.priority == Priority::high;
  }
  if (loaded.receiver) loaded.receiver->on_ready(is_urgent || loaded.pace_ticket != 0);
}

}  // namespace ramen
