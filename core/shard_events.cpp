#include <algorithm>

#include "core/shard.hpp"

namespace ramen {

bool Shard::has_subscribers(EventKind kind) const {
  return quotas_.event_subscribers[static_cast<std::size_t>(kind)].used() > 0 && event_listener_;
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
  event_listener_({kind, *user.name, profile.name, profile.context, ended.value_or(CloseReason::closed), {}, {}, {}});
}

void Shard::report_fate(const User& user, const DeviceName* device, const Message& message, Fate fate) {
  const auto kind = static_cast<EventKind>(fate);
  if (!has_subscribers(kind) || is_internal(*user.name)) return;
  event_listener_({kind,
                   *user.name,
                   device ? std::optional(*device) : std::nullopt,
                   {},
                   {},
                   message.id,
                   std::string(message.type()),
                   std::string(message.trail())});
}

}  // namespace ramen
