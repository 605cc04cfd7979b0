#pragma once

#include "core/presence.hpp"

namespace ramen {

/// The volatile message for the subscribers of its `$presence` topic.
Publication presence_publication(const PresenceChange& change, MessageId id, Time now);

/// Tells subscribers of a `$presence` topic that changes were left out.
Publication stale_presence_publication(const std::string& topic, MessageId id, Time now);

}  // namespace ramen
