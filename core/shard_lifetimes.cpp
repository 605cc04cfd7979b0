#include <algorithm>
#include <limits>
#include <tuple>

#include "core/error.hpp"
#include "core/shard_observer.hpp"

// How devices come and go, and when messages and users expire.
namespace ramen {

Device& Shard::make_device(const DeviceKey& key, bool ephemeral, Time now) {
  if (Device* known = find_device(key)) return *known;
  const User* known_user = find(key.user);
  const bool replaces_one = known_user && known_user->devices.size() >= limits_.user_devices;
  if (!replaces_one && !is_queue(key.user) && quotas_.devices.used() >= limits_.devices) {
    throw Error(Status::unavailable, "too_many_devices",
                "the gateway has {} devices, which is the most (--max-devices)", limits_.devices);
  }
  User& user = make_user(key.user);
  while (user.devices.size() >= limits_.user_devices) {
    const auto claim_to_stay = [](const auto& device) {
      return std::tuple(device->receiver != nullptr, !device->profile.ephemeral, device->profile.last_seen);
    };
    remove_device(**std::ranges::min_element(user.devices, {}, claim_to_stay), now);
  }
  Device& device = add_device(user);
  device.profile.name = key.name;
  device.profile.ephemeral = ephemeral;
  mark_unsaved(device);
  return device;
}

Device& Shard::add_device(User& user) {
  Device& device = *user.devices.emplace_back(std::make_unique<Device>());
  device.user = &user;
  if (is_internal(*user.name)) device.mailbox = Mailbox(Mailbox::Owner::internal);
  device.reserved_seq = options_.saved ? seq_block : std::numeric_limits<Seq>::max();
  if (!user.is_queue) device_count_.resize(++stats_.devices);
  return device;
}

void Shard::remove_device(Device& device, Time now) {
  User& user = *device.user;
  detach(device, CloseReason::revoked);
  MailboxObserver observer(*this, device, now);
  device.mailbox.revoke([](const Message&) { return true; }, observer);
  RAMEN_ASSERT(device.mailbox.size() == 0 && device.receiver == nullptr);
  set_topics(device, {});
  std::erase_if(user.devices, [&device](const auto& each) { return each.get() == &device; });
  if (!user.is_queue) device_count_.resize(--stats_.devices);
  mark_dirty(user);
  schedule(user, now);
}

void Shard::touch(Device& device, Time now) {
  device.profile.last_seen = now;
  mark_dirty(*device.user);
  schedule(*device.user, forget_time(device));
  update_charges();
}

Time Shard::forget_time(const Device& device) const {
  if (device.receiver) return never;
  return device.profile.last_seen + (device.profile.ephemeral ? limits_.ephemeral_ttl : limits_.device_ttl);
}

bool Shard::sweep(Time now, std::size_t max_users) {
  const auto any_due = [&] { return !agenda_.empty() && agenda_.begin()->first <= now; };
  for (; max_users > 0 && any_due(); --max_users) sweep_user(users_.find(agenda_.begin()->second)->second, now);
  update_charges();
  return !any_due();
}

void Shard::expire(User& user, Time now) {
  for (const auto& device : user.devices) {
    MailboxObserver observer(*this, *device, now);
    device->mailbox.expire(now, observer);
  }
  MailboxObserver observer(*this, user, nullptr, now);
  if (user.waiting) user.waiting->expire(now, observer);
}

void Shard::sweep_user(User& user, Time now) {
  expire(user, now);
  if (is_room_scarce() && may_pass_share(user)) hold_to_share(user, now);
  for (std::size_t i = user.devices.size(); i-- > 0;) {
    if (forget_time(*user.devices[i]) <= now) remove_device(*user.devices[i], now);
  }
  agenda_.erase({std::exchange(user.due, never), *user.name});

  Time due = never;
  for (const auto& device : user.devices) due = std::min({due, device->mailbox.next_expiry(), forget_time(*device)});
  if (user.waiting && user.waiting->size() > 0) {
    due = std::min(due, user.waiting->next_expiry());
  } else if (user.waiting || user.devices.empty()) {
    if (user.keep_until > now || (user.devices.empty() && user.dirty)) {
      due = std::min(due, user.keep_until);
    } else {
      if (std::exchange(user.waiting, nullptr)) --waiting_mailboxes_;
      mark_dirty(user);
      if (user.devices.empty()) {
        RAMEN_ASSERT(user.due == never);  // The agenda would keep a view of its name.
        users_.erase(users_.find(*user.name));
        return;
      }
    }
  }
  // At most once a second, so that messages which expire one after another are swept together.
  schedule(user, std::max(due, now + std::chrono::seconds(1)));
}

void Shard::schedule(User& user, Time due) {
  if (due >= user.due) return;
  agenda_.erase({user.due, *user.name});
  agenda_.emplace(user.due = due, *user.name);
}

}  // namespace ramen
