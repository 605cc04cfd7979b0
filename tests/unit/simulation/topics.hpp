#pragma once

#include <optional>

#include "core/device.hpp"
#include "published.hpp"

// What tokens and grants leave a device, in the model.
namespace ramen::test::simulation {

/// The topics that it covers. None is everything.
using Token = std::optional<TopicSet>;

inline bool may_hold(const Token& token, const TopicSet& grants, std::string_view topic) {
  return !token || token->covers(topic) || grants.covers(topic);
}

inline bool are_topics(const DeviceTopics& said, const TopicSet& own, const TopicSet& grants) {
  return said.own == own && said.granted.topics == grants;
}

struct HeldTopics {
  TopicSet own;
  TopicSet barred = {};  ///< What was queued on these goes, unless the device still holds something that covers it.
};

/// What is left of `own` under `token`.
inline HeldTopics narrowed(const TopicSet& own, const Token& token, const TopicSet& grants) {
  HeldTopics held;
  for (const auto& topic : own.list()) (may_hold(token, grants, topic) ? held.own : held.barred).add(topic);
  return held;
}

}  // namespace ramen::test::simulation
