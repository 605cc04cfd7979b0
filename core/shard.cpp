#include "core/shard.hpp"

#include <algorithm>

#include "core/shard_observer.hpp"
#include "core/store_errors.hpp"

namespace ramen {
namespace {

std::string epoch_text(std::uint64_t epoch) {
  return fmt::format("{:016x}", epoch);
}

/// With the records that are still with the device.
std::string pending_fates(const LoadedDevice& loaded, const FateQuery& query, Time now) {
  const DeviceName& name = loaded.profile.name;
  FateWriter out;
  if (loaded.fates) out.add_frames(loaded.fates->frames());
  FateWriter::Run run = 0;
  loaded.mailbox.for_each([&](const LogEntry& entry, Seq, bool ever_sent) {
    if (entry.log->is_for_topic() || !query.asks_for(entry.message().id)) return;
    out.add(run, {query.user, now, name.device, name.app}, ever_sent ? MessageState::sent : MessageState::queued,
            entry.message(), ever_sent);
  });
  return out.take();
}

DeviceKey key_of(const Device& device) {
  return {*device.user->name, device.name()};
}

}  // namespace

Shard::Shard(const Limits& limits, Quotas& quotas, Options options)
    : limits_(limits),
      queue_limits_(limits_of_queues(limits)),
      quotas_(quotas),
      options_(options),
      pool_(options.saved),
      topics_(log_totals_, quotas.audiences),
      index_charge_(quotas.index_bytes, 0),
      mailbox_charge_(quotas.mailbox_bytes, 0),
      header_charge_(quotas.header_bytes, 0),
      subscription_charge_(quotas.subscription_bytes, 0),
      device_count_(quotas.devices, 0) {
  // Each collision in a lookup is one more cache miss.
  users_.max_load_factor(0.5F);
  for (Quota& quota : quotas.event_subscribers) event_subscribers_.emplace_back(quota, 0);
}

Device& Shard::connect(const ConnectRequest& request, Receiver& receiver, Time now) {
  RAMEN_ASSERT(owns(request.key.user));
  const Device* known = find_device(request.key);
  if (request.seq > max_unknown_seq) {
    Seq last_seq = 0;
    if (known) last_seq = known->loaded ? known->loaded->mailbox.last_seq() : state_for_run(*known).numbering.last_seq;
    if (request.seq > last_seq) throw unknown_seq(request.seq, last_seq);
  }
  const NewTopics topics =
      topics_after(topics_apart(known), request, grants_for(request.key.user, request.grants), limits_);
  if (topics.has_new_own) check_room_for(request.key, topics.all);
  if (known) check_room_for_backlog(*known);

  Device& device = make_device(request.key, request.ephemeral, now);
  User& user = *device.user;
  detach(device, CloseReason::replaced, now);
  // Messages wait only while no device matches, so a device that finds some has never been sent anything.
  const bool is_new = device.head().is_new;
  const auto has_waiting = [&] { return user.logs && user.logs->has_waiting_for(request.key.name, is_new); };
  if (has_waiting()) expire_logs(user, now);
  const bool takes_waiting = has_waiting();
  if (takes_waiting && device.loaded) unload(device, now);
  LoadedDevice& loaded = load(device, now, takes_waiting);
  Mailbox& mailbox = loaded.mailbox;
  DeviceProfile& profile = loaded.profile;
  profile.context = request.context;
  profile.ephemeral = request.ephemeral;
  profile.last_seen = now;
  loaded.is_new = false;

  const bool missed_waiting = user.logs && user.logs->owes_gap(request, profile, takes_waiting, now);
  if (missed_waiting) mailbox.lose(Gap::overflow);
  if (takes_waiting) mark_logs_dirty(user);

  const bool is_foreign = request.epoch && !request.epoch->empty() && *request.epoch != epoch_text(loaded.epoch);
  const bool is_unknown = request.seq > mailbox.last_seq();
  if (is_unknown && !is_foreign) loaded.epoch = new_epoch();
  if (is_unknown || is_foreign || missed_waiting || takes_waiting || is_new) mark_unsaved(device);

  // What the client has handled is acknowledged, even if it has since lost its right to the topic.
  MailboxObserver observer(*this, device, now);
  if (!is_foreign && mailbox.ack(request.seq, observer) && request.seq > 0) profile.last_ack = now;
  finish_acks(device, now);
  apply_topics(device, topics, now);
  loaded.has_new_topics = false;
  mailbox.shrink(limits_of(user), now, observer);
  mailbox.open(request.seq, is_foreign, observer);
  loaded.receiver = &receiver;
  loaded.has_token = request.allowed.has_value();
  schedule(user, mailbox.next_expiry());
  report_presence(user, profile, std::nullopt);
  touch(device, now);
  update_charges();
  return device;
}

Opened Shard::opened(const Device& device) {
  return {epoch_text(device.loaded->epoch), device.loaded->profile.topics_apart()};
}

Receiver* Shard::end_connection(Device& device, CloseReason reason, Time now) {
  LoadedDevice& loaded = *device.loaded;
  report_presence(*device.user, loaded.profile, reason);
  loaded.profile.disconnected_at = now;
  if (reason == CloseReason::closed) loaded.profile.last_seen = now;
  loaded.mailbox.close();
  drop_volatile(device);
  end_pace(device, now);
  payload_waiters_.erase(std::exchange(loaded.read_ticket, 0));
  return std::exchange(loaded.receiver, nullptr);
}

void Shard::detach(Device& device, CloseReason reason, Time now) {
  if (device.loaded && device.loaded->receiver) end_connection(device, reason, now)->on_detached(reason);
}

void Shard::disconnect(Device& device, Time now, CloseReason reason) {
  end_connection(device, reason, now);
  MailboxObserver observer(*this, device, now);
  device.loaded->mailbox.shrink(limits_of(*device.user), now, observer);
  touch(device, now);
  park(device, now);
  update_charges();
}

std::optional<Delivery> Shard::take(Device& device, Time now) {
  LoadedDevice& loaded = *device.loaded;
  RAMEN_ASSERT(loaded.receiver != nullptr);
  if (loaded.has_new_topics) {
    loaded.has_new_topics = false;
    return Delivery{0, nullptr, Gap::none, nullptr, &loaded.profile};
  }
  if (loaded.mailbox.last_seq() >= device.reserved_seq) return std::nullopt;
  device.numbered = true;
  MailboxObserver observer(*this, device, now);
  auto delivery = loaded.pace_ticket != 0 ? take_behind(device, now) : loaded.mailbox.take(now, observer);
  if (!delivery && loaded.volatiles) delivery = take_volatile(device, now);
  return delivery;
}

void Shard::wake_for_event(Device& device) {
  const LoadedDevice& loaded = *device.loaded;
  if (loaded.receiver && loaded.mailbox.has_event_to_send()) loaded.receiver->on_ready(false);
}

std::size_t Shard::ack(const Ack& ack, Time now) {
  Device* device = find_device(ack.key);
  if (!device) {
    if (!ack.epoch.empty()) throw wrong_epoch();
    if (ack.seq > 0) throw unknown_seq(ack.seq, 0);
    return 0;
  }
  LoadedDevice& loaded = load(*device, now);
  const bool is_foreign = !ack.epoch.empty() && ack.epoch != epoch_text(loaded.epoch);
  const Seq last_seq = loaded.mailbox.last_seq();
  MailboxObserver observer(*this, *device, now);
  if (!is_foreign && loaded.mailbox.ack(ack.seq, observer)) {
    finish_acks(*device, now);
    loaded.mailbox.expire(now, observer);
    if (ack.seq > 0) loaded.profile.last_seen = loaded.profile.last_ack = now;
    touch(*device, now);
    wake_for_event(*device);
  }
  const std::size_t pending = loaded.mailbox.size();
  park(*device, now);
  update_charges();
  if (is_foreign) throw wrong_epoch();
  if (ack.seq > last_seq) throw unknown_seq(ack.seq, last_seq);
  return pending;
}

UserReport Shard::report(std::string_view name, std::string_view device_id, Time now, const FateQuery* query) {
  UserReport report;
  const auto found = users_.find(name);
  if (found == users_.end()) return report;
  User& user = found->second;
  if (user.logs) {
    expire_logs(user, now);
    for (const auto& log : user.logs->list()) report.waiting += log->waiting();
  }
  for (Device* device : user.devices) {
    LoadedDevice& loaded = load(*device, now);
    MailboxObserver observer(*this, *device, now);
    loaded.mailbox.expire(now, observer);
    wake_for_event(*device);
    auto& entry = report.devices.emplace_back();
    entry.id = key_of(*device).id();
    entry.profile = loaded.profile;
    entry.profile.trim_undelivered();
    entry.online = loaded.receiver != nullptr;
    entry.pending_count = loaded.mailbox.size();
    if (query) entry.fates = pending_fates(loaded, *query, now);
    if (entry.id == device_id) {
      loaded.mailbox.for_each([&](const LogEntry& each, Seq, bool ever_sent) {
        const Message& message = each.message();
        entry.pending.push_back({MessageRecord::of(message, message.published_at, ever_sent, Fate::acked),
                                 message.priority, message.expires_at});
      });
    }
    park(*device, now);
  }
  update_charges();
  return report;
}

bool Shard::forget(std::string_view name, std::string_view device_id, Time now) {
  const User* user = find(name);
  if (!user) return false;
  const auto found = std::ranges::find(user->devices, device_id, [](const Device* each) { return key_of(*each).id(); });
  if (found == user->devices.end()) return false;
  remove_device(**found, now);
  update_charges();
  return true;
}

/// Its record stays for as long as the store may have messages that it shares with other users.
void Shard::erase(const std::string& name, Time now) {
  const auto found = users_.find(name);
  if (found == users_.end()) return;
  User& user = found->second;
  while (!user.devices.empty()) remove_device(*user.devices.back(), now);
  if (user.logs) {
    for (const auto& log : user.logs->list())
      log->for_each([&](const LogEntry& entry) { cancel_fallback(user, entry.message()); });
    user.logs->drop_claims();
    user.logs->waiting_gap_until = user.logs->kept_gap_until = {};
  }
  fallback_reads_.clear();
  user.recent_keys.reset();
  set_grants(user, {});
  mark_logs_dirty(user);
  schedule(user, now);
  update_charges();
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

Device* Shard::find_device(const DeviceKey& key) {
  const User* user = find(key.user);
  if (!user) return nullptr;
  const auto found = std::ranges::find_if(user->devices, [&](const Device* each) {
    const DeviceHead head = each->head();
    return head.device == key.name.device && head.app == key.name.app;
  });
  return found == user->devices.end() ? nullptr : *found;
}

MailboxStats Shard::stats() const {
  MailboxStats stats = stats_;
  stats.pending += log_totals_.claims;
  return stats;
}

/// A message is charged once, wherever it is; each log, mailbox and list that has it adds a little.
void Shard::update_charges() {
  topics_.trim_departures(departure_budget());
  const auto& departures = log_totals_.departure_bytes;
  index_charge_.resize(log_totals_.bytes + departures.routine + departures.loss + list_bytes_);
  mailbox_charge_.resize(slot_bytes_);
  header_charge_.resize(pool_.footprint());
  subscription_charge_.resize(topics_.footprint() + grant_bytes_);
}

}  // namespace ramen
