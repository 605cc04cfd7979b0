#include <algorithm>

#include "core/shard.hpp"

namespace ramen {

bool Shard::has_subscribers(EventKind kind) const {
  // Only a shared store knows its subscribers.
  return (options_.is_shared || quotas_.event_subscribers[static_cast<std::size_t>(kind)].used() > 0) &&
         event_listener_;
}

void Shard::count_event_subscriber(const TopicSet& topics, bool joins) {
  if (std::ranges::none_of(topics.list(), is_reserved)) return;
  for (std::size_t i = 0; i < event_topics.size(); ++i) {
    Charge& count = event_subscribers_[i];
    if (topics.covers(event_topics[i])) count.resize(joins ? count.amount() + 1 : count.amount() - 1);
  }
}

void Shard::report_presence(const User& user, const DeviceProfile& profile, std::optional<CloseReason> ended) {
  const EventKind kind = ended ? EventKind::disconnected : EventKind::connected;
  if (!has_subscribers(kind) || is_internal(*user.name)) return;
  event_listener_(presence_of(*user.name, profile, ended));
}

void Shard::report_fate(const User& user, const DeviceName* device, const Message& message, Fate fate) {
  if (has_subscribers(static_cast<EventKind>(fate)) && !is_internal(*user.name))
    event_listener_(receipt_of(*user.name, device, message, fate));
}

}  // namespace ramen
