#include "core/device.hpp"

#include <fmt/core.h>

#include "core/text.hpp"

namespace ramen {

std::string DeviceKey::id() const {
  return fmt::format("{:016x}", stable_hash(joined_key({user, name.device, name.app})));
}

TopicSet DeviceTopics::all() const {
  TopicSet topics = own;
  for (const auto& topic : granted.topics.list()) topics.add(topic);
  return topics;
}

DeviceTopics DeviceProfile::topics_apart() const {
  if (granted.topics.list().empty()) return {topics, granted};
  DeviceTopics apart{hidden, granted};
  for (const auto& topic : topics.list()) {
    if (!granted.topics.has(topic)) apart.own.add(topic);
  }
  return apart;
}

bool DeviceProfile::has_undelivered_since(Time time) const {
  if (undelivered.size() < undelivered_kept) return true;
  return std::ranges::all_of(record_kinds, [&](RecordKind kind) {
    const auto count = static_cast<std::size_t>(std::ranges::count(undelivered, kind, &MessageRecord::kind));
    return count < undelivered_kept / 2 || std::ranges::find(undelivered, kind, &MessageRecord::kind)->time <= time;
  });
}

}  // namespace ramen
