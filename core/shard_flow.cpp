#include <algorithm>

#include "core/shard_observer.hpp"

// What a connected device may have to wait for, and who must wait for it.
namespace ramen {

bool Shard::may_exceed(Device& device, std::size_t excess, Time now) {
  LoadedDevice& loaded = *device.loaded;
  if (!loaded.receiver) return false;
  if (loaded.pace_ticket == 0) {
    if (!loaded.receiver->is_reading()) return false;
    paces_[loaded.pace_ticket = ++last_ticket_].device = &device;
  }
  Pace& pace = paces_.at(loaded.pace_ticket).pace;
  // Whoever subscribes for the length of a call is paced by that service, if at all. Other gateways' publishers cannot
  // be held.
  if (device.user->hold_allowance.is_spent(now) || is_live_user(*device.user->name) || options_.is_shared)
    pace.give_up();
  if (pace.is_too_slow()) return excess <= Pace::slack_bytes && loaded.receiver->is_reading();
  if (excess > Pace::slack_bytes) set_holding(pace, true);
  return true;
}

/// What has been sent may now be dropped, and that makes room.
std::optional<Delivery> Shard::take_behind(Device& device, Time now) {
  LoadedDevice& loaded = *device.loaded;
  const Limits& limits = limits_of(*device.user);
  MailboxObserver observer(*this, device, now);
  loaded.mailbox.shrink(limits, now, observer);
  Pace& pace = paces_.at(loaded.pace_ticket).pace;
  if (loaded.mailbox.excess(limits) <= Pace::slack_bytes) set_holding(pace, false);
  const auto delivery = loaded.mailbox.take(now, observer);
  if (delivery && delivery->message) pace.on_taken(delivery->message->size());
  if (!delivery && loaded.read_ticket == 0) end_pace(device, now);
  return delivery;
}

void Shard::check_paces(Time now) {
  // A loop that was busy gave its clients no chance to read, so a long wait counts as a short one.
  const auto time =
      std::clamp<Duration>(now - std::exchange(paces_checked_at_, now), {}, std::chrono::milliseconds(200));
  for (auto& [ticket, behind] : paces_) {
    auto& [device, pace] = behind;
    LoadedDevice& loaded = *device->loaded;
    if (loaded.read_ticket == 0) pace.on_waited(time);
    HoldAllowance& allowance = device->user->hold_allowance;
    if (pace.holds_publishers && loaded.has_token) allowance.spend(time, now);
    if (pace.holds_publishers && (pace.is_too_slow() || allowance.is_spent(now))) allowance.forfeit(now);
    const Limits& limits = limits_of(*device->user);
    MailboxObserver observer(*this, *device, now);
    loaded.mailbox.shrink(limits, now, observer);
    if (pace.is_too_slow() || loaded.mailbox.excess(limits) <= Pace::slack_bytes) set_holding(pace, false);
    wake_for_event(*device);
  }
}

void Shard::set_holding(Pace& pace, bool holds) {
  if (std::exchange(pace.holds_publishers, holds) != holds) have_holds_changed_ = true;
}

void Shard::end_pace(Device& device, Time now) {
  auto ended = paces_.extract(std::exchange(device.loaded->pace_ticket, 0));
  if (!ended) return;
  Pace& pace = ended.mapped().pace;
  if (pace.holds_publishers && device.loaded->mailbox.excess(limits_of(*device.user)) > Pace::slack_bytes)
    device.user->hold_allowance.forfeit(now);
  set_holding(pace, false);
}

std::optional<Holds> Shard::take_holds() {
  if (!std::exchange(have_holds_changed_, false)) return std::nullopt;
  Holds holds;
  for (const auto& [ticket, behind] : paces_) {
    const auto& [device, pace] = behind;
    if (!pace.holds_publishers) continue;
    holds.users.insert(*device->user->name);
    for (const auto& topic : device->loaded->profile.topics.list()) holds.topics.insert(topic);
  }
  return holds;
}

void Shard::await_payloads(Device& device) {
  if (auto& ticket = device.loaded->read_ticket; ticket == 0)
    payload_waiters_.emplace(ticket = ++last_ticket_, &device);
}

/// A read is small enough to stay in the cache until it is taken, and not to hold up a commit for long.
MessagePool::Messages Shard::start_read(const std::function<void(const Device&, LogEntry&)>& on_added) {
  constexpr std::size_t most_messages = 1024;
  const std::size_t most_bytes = std::min(4 * mib, limits_.payload_cache_bytes / options_.count / 4);
  std::size_t messages = 0;
  std::size_t bytes = 0;
  for (const MessageRef& message : std::exchange(fallback_reads_, {})) pool_.add_to_read(message.pooled());
  for (const auto& waiter : payload_waiters_) {
    const Device* device = waiter.second;
    last_served_ticket_ = waiter.first;
    std::size_t own_messages = 0;
    std::size_t own_bytes = 0;
    device->loaded->mailbox.for_each_unsent([&](LogEntry& entry) {
      const std::size_t size = entry.message().payload_bytes();
      if (pool_.add_to_read(entry.stored.pooled())) {
        ++messages;
        bytes += size;
        if (on_added) on_added(*device, entry);
      }
      return ++own_messages < most_messages / 4 && (own_bytes += size) < most_bytes / 4;
    });
    if (messages >= most_messages || bytes >= most_bytes) break;
  }
  is_reading_ = true;
  return pool_.read();
}

void Shard::finish_read(std::span<const std::shared_ptr<const Message>> whole) {
  is_reading_ = false;
  evict();
  pool_.finish_read(whole);
  while (!payload_waiters_.empty() && payload_waiters_.begin()->first <= last_served_ticket_) {
    LoadedDevice& loaded = *payload_waiters_.extract(payload_waiters_.begin()).mapped()->loaded;
    loaded.read_ticket = 0;
    loaded.receiver->on_ready(true);
  }
}

void Shard::evict() {
  pool_.evict(quotas_.cached_bytes, limits_.payload_cache_bytes, limits_.payload_cache_bytes / options_.count);
}

}  // namespace ramen
