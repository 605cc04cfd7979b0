#pragma once

#include <string>

#include "core/event.hpp"
#include "core/message.hpp"

namespace ramen {

/// The event's `data`.
std::string event_data(const Event& event);

/// A fallback has an id of its own, which is the same should it ever be made twice.
Publication event_publication(const Event& event, MessageId id, Time now);

}  // namespace ramen
