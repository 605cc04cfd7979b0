// Volatile messages, which pass by the logs and mailboxes.

#include "core/presence.hpp"
#include "core/shard.hpp"

namespace ramen {

void Shard::deliver_volatile(const Publication& publication, Time now) {
  for (const auto& name : publication.users) {
    if (const User* user = find(name)) offer(*user, publication.message, now);
  }
  if (!publication.users.empty()) return;
  topics_.index().match(publication.message->topic(),
                        [&](const TopicLog& log) { offer(log, publication.message, now); });
}

void Shard::offer(const User& user, const std::shared_ptr<const Message>& message, Time now) {
  for (Device* device : user.devices) {
    if (device->loaded && device->loaded->profile.name.matches(message->device(), message->app()))
      offer(*device, message, now);
  }
}

void Shard::offer(const TopicLog& log, const std::shared_ptr<const Message>& message, Time now) {
  if (log.loaded.empty()) return;
  const bool is_change = is_about_presence(*message) && message->type() == presence_type;
  if (is_change && !storms_.allows_change(message->topic(), log.loaded.size(), now)) return;
  for (Device* device : log.loaded) offer(*device, message, now);
}

void Shard::offer(Device& device, const std::shared_ptr<const Message>& message, Time now) {
  LoadedDevice& loaded = *device.loaded;
  if (!loaded.receiver || owner_of(*device.user) == Mailbox::Owner::worker) return;
  if (!loaded.volatiles) loaded.volatiles = std::make_unique<VolatileQueue>();
  schedule(*device.user, now + VolatileQueue::longest_wait);
  loaded.receiver->is_reading() ? loaded.volatiles->push(message, now) : loaded.volatiles->drop(*message);
  if (loaded.volatiles->has_stale()) stale_devices_.insert(&device);
  if (loaded.volatiles->size() > 0) loaded.receiver->on_ready(false);
}

/// Once its mailbox has nothing to send. One that only waits for a payload still comes first.
std::optional<Delivery> Shard::take_volatile(Device& device, Time now) {
  LoadedDevice& loaded = *device.loaded;
  if (loaded.read_ticket != 0) return std::nullopt;
  if (const Message* message = loaded.volatiles->take(now)) return Delivery{0, message};
  expire_volatile(device, now);
  return std::nullopt;
}

void Shard::expire_volatile(Device& device, Time now) {
  auto& volatiles = device.loaded->volatiles;
  volatiles->expire(now);
  if (volatiles->has_stale()) {
    stale_devices_.insert(&device);
  } else if (volatiles->size() == 0) {
    volatiles.reset();
  }
}

void Shard::drop_volatile(Device& device) {
  if (!device.loaded->volatiles) return;
  device.loaded->volatiles.reset();
  stale_devices_.erase(&device);
}

/// A device that has dropped some by itself is told once it has caught up, so that the word comes after them.
void Shard::tell_stale_presence(const std::function<Publication(const std::string& topic)>& make, Time now) {
  for (const auto& topic : storms_.take_stale(now)) deliver_volatile(make(topic), now);
  for (auto next = stale_devices_.begin(); next != stale_devices_.end();) {
    Device& device = **next++;
    VolatileQueue& volatiles = *device.loaded->volatiles;
    if (volatiles.size() > 0 || !device.loaded->receiver->is_reading()) continue;
    stale_devices_.erase(&device);
    for (const auto& topic : volatiles.take_stale()) volatiles.push(make(topic).message, now);
    device.loaded->receiver->on_ready(false);
  }
}

}  // namespace ramen
