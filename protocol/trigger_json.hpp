#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/message_id.hpp"
#include "core/triggers/event_fields.hpp"

/// An event, to a trigger, is the JSON object that a device would receive.
namespace ramen {

/// Throws `Error` if `event` is not JSON.
EventFields read_event_fields(std::string_view event, const FieldPaths& paths);

/// The event for an entry of a Redis Stream. Its `data` is the object of the entry's fields, with any that holds a JSON
/// object or array unpacked; or if the only field is `data`, that one. Bytes that are not UTF-8 are in base64, under
/// the field's name with `_base64` added. Throws `Error` if a name is not UTF-8.
std::string stream_event(std::string_view entry_id,
                         const std::vector<std::pair<std::string_view, std::string_view>>& fields,
                         const Limits& limits);

/// What a rule with `every` gets for one connected device. `presence` is the `event_data` of its connecting.
std::string poll_event(MessageId id, std::string presence);

}  // namespace ramen
