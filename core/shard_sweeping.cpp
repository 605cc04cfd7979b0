#include <algorithm>

#include "core/shard_observer.hpp"

// What is done by the clock, a slice at a time: expiry, forgetting, and offline devices' receipts.
namespace ramen {
bool Shard::sweep(Time now, std::size_t most_work) {
  check_paces(now);
  const auto is_user_due = [&] { return !agenda_.empty() && agenda_.begin()->first <= now; };
  bool is_more_due = true;
  // In turns, so that a million of one kind do not hold up the others.
  for (work_ = 0; is_more_due && work_ < most_work;) {
    const std::size_t before = work_;
    if (topics_.any_due(now)) {
      TopicLog& log = topics_.next_due();
      LogObserver observer(*this, log);
      log.expire(now, observer);
      topics_.reschedule(log, now);
      ++work_;
    }
    for (const DeviceGroup group : {lasting, ephemeral}) {
      if (forget_time(group) > now) continue;
      remove_device(devices_[group].front(), now);
      ++work_;
    }
    if (is_user_due()) sweep_user(users_.find(agenda_.begin()->second)->second, now);
    if (!visits_.empty()) visit_next(now);
    is_more_due = work_ != before;
  }
  evict();
  update_charges();
  return !is_more_due;
}

/// When the longest unseen of a group is forgotten.
Time Shard::forget_time(DeviceGroup group) const {
  if (devices_[group].empty() || options_.is_shared) return never;
  return devices_[group].front().last_used + (group == ephemeral ? limits_.ephemeral_ttl : limits_.device_ttl);
}

void Shard::sweep_user(User& user, Time now) {
  ++work_;
  if (is_room_scarce() && may_pass_share(user)) trim_to_share(user, now);
  Time due = never;
  for (Device* device : user.devices) {
    if (device->has_long_lists() && device->head().lists_expire_at <= now) refresh(*device, now);
    if (!device->loaded) continue;
    MailboxObserver observer(*this, *device, now);
    device->loaded->mailbox.expire(now, observer);
    wake_for_event(*device);
    due = std::min(due, device->loaded->mailbox.next_expiry());
    if (device->loaded->volatiles) expire_volatile(*device, now);
    if (device->loaded->volatiles) due = now;
  }
  if (user.logs) sweep_logs(user, now);
  for (const Device* device : user.devices) {
    if (device->has_long_lists()) due = std::min(due, device->head().lists_expire_at);
  }
  agenda_.erase({std::exchange(user.due, never), *user.name});

  if (user.logs) {
    for (const auto& log : user.logs->list()) due = std::min(due, log->next_expiry());
    if (user.logs->keep_until > now) {
      due = std::min(due, user.logs->keep_until);
    } else if (user.logs->list().empty()) {
      user.logs.reset();
      user.is_record_stale = user.is_record_stale || user.has_record;
      if (user.has_record) mark_dirty(user);
    }
  }
  if (!user.logs && user.devices.empty() && !user.grants) {
    users_.erase(users_.find(*user.name));
    return;
  }
  // At most once a second, so that messages which expire one after another are swept together.
  schedule(user, std::max(due, now + std::chrono::seconds(1)));
}

void Shard::expire_logs(User& user, Time now) {
  LogObserver observer(*this, user);
  for (const auto& log : user.logs->list()) log->expire(now, observer);
}

/// Once a user's messages have all ended, its devices take over what the logs remember, which is far smaller there.
void Shard::sweep_logs(User& user, Time now) {
  expire_logs(user, now);
  UserLogs& logs = *user.logs;
  const auto has_marks = [](const UserLog& log) { return log.marks().last() > 0; };
  const bool refreshes =
      std::exchange(logs.has_partly_replaced, false) || std::ranges::any_of(logs.list(), [&](const auto& log) {
        return log->owes_receipts() || (logs.keep_until <= now && has_marks(*log));
      });
  if (refreshes) {
    for (Device* device : user.devices) refresh(*device, now);
  }
  logs.erase_empty([&](const UserLog& log) { return !refreshes && has_marks(log); });
}

void Shard::start_visits(TopicLog& log) {
  if (!std::exchange(log.is_being_visited, true)) visits_.push_back(*log.key);
}

/// Visits one offline device of a topic that owes receipts, or that was published to while room was scarce. A round
/// goes from the last to the first, and so misses none, since one that leaves has its place taken by the last.
void Shard::visit_next(Time now) {
  ++work_;
  std::string key = std::move(visits_.front());
  visits_.pop_front();
  TopicLog* log = topics_.find(key);
  if (!log || !log->is_being_visited) return;
  const auto count = static_cast<std::uint32_t>(log->offline.size());
  log->unvisited = std::min(log->unvisited, count);
  if (log->unvisited == 0 && (std::exchange(log->checks_shares, false) || log->owes_receipts())) log->unvisited = count;
  if (log->unvisited == 0) {
    log->is_being_visited = false;
    return;
  }
  visits_.push_back(std::move(key));
  Device& device = *log->offline[--log->unvisited];
  if (log->owes_receipts()) refresh(device, now);
  if (is_room_scarce() && may_pass_share(*device.user)) trim_to_share(*device.user, now);
}

void Shard::schedule(User& user, Time due) {
  if (due >= user.due) return;
  if (user.due != never) agenda_.erase({user.due, *user.name});
  agenda_.emplace_hint(agenda_.end(), user.due = due, *user.name);
}

}  // namespace ramen
