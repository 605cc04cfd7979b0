#pragma once

#include <string>
#include <string_view>

#include "core/delivery.hpp"
#include "core/device.hpp"
#include "core/limits.hpp"
#include "protocol/json_reader.hpp"

namespace ramen {

// Values that several kinds of request share. Each function throws an `Error` that names the field.

std::string read_name(JsonReader& reader, std::string_view field, const Limits& limits);

/// `"a/b"` or `["a","b"]`, as `a/b`. The caller checks what it may be used for.
std::string read_topic(JsonReader& reader, const Limits& limits);

Seq parse_seq(std::string_view field, std::string_view text);
Priority parse_priority(std::string_view text);

/// `start`, or a message's id. None if it is empty.
std::optional<Replay> parse_replay(std::string_view text);

/// 1 or true, 0 or false.
bool parse_switch(std::string_view field, std::string_view text);

/// A `ttl`, or another time with its bounds.
Duration parse_ttl(std::string_view text, const Limits& limits, std::string_view field = "ttl");

/// Throws unless a message with this TTL can have that fallback.
void check_fallback(Duration fallback_after, Duration ttl);

}  // namespace ramen
