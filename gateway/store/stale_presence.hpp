#pragma once

#include "core/shard.hpp"
#include "gateway/base/random.hpp"
#include "protocol/presence_json.hpp"

namespace ramen {

/// For each of a store's ticks.
inline void tell_stale_presence(Shard& shard, Time now) {
  shard.tell_stale_presence(
      [now](const std::string& topic) { return stale_presence_publication(topic, message_ids().next(now), now); }, now);
}

}  // namespace ramen
