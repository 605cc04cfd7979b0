#pragma once

#include <string>

#include "core/message.hpp"

namespace ramen {

/// A message to users as another region takes it, less its TTL. It has no receipt or fallback, and may be sent
/// repeatedly.
std::string forward_json(const Publication& publication);

/// Appends what `forward_json` gave, with the TTL that is left.
void append_forward(std::string& out, std::string_view json, Duration ttl);

}  // namespace ramen
