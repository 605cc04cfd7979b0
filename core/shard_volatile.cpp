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
  if (is_presence_change(*message) && !storms_.allows_change(message->topic(), log.loaded.size(), now)) return;
  for (Device* device : log.loaded) offer(*device, message, now);
}

void Shard::offer(Device& device, const std::shared_ptr<const Message>& message, Time now) {
  LoadedDevice& loaded = *device.loaded;
  if (!loaded.receiver || !loaded.receiver->is_reading() || owner_of(*device.user) == Mailbox::Owner::worker) return;
  if (!loaded.volatiles) loaded.volatiles = std::make_unique<VolatileQueue>();
  loaded.volatiles->push(message, now);
  schedule(*device.user, now + VolatileQueue::longest_wait);
  loaded.receiver->on_ready(false);
}

/// Once its mailbox has nothing to send. One that only waits for a payload still comes first.
std::optional<Delivery> Shard::take_volatile(LoadedDevice& loaded, Time now) {
  if (loaded.read_ticket != 0) return std::nullopt;
  if (const Message* message = loaded.volatiles->take(now)) return Delivery{0, message};
  loaded.volatiles.reset();
  return std::nullopt;
}

}  // namespace ramen
