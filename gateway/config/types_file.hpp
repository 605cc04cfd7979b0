#pragma once

#include <string>

#include "core/limits.hpp"
#include "protocol/message_types.hpp"

namespace ramen {

/// The `[[type]]` tables of a file, with their schemas; none if `path` is empty. Throws `UsageError`, with the line.
MessageTypes read_types(const std::string& path, const Limits& limits);

}  // namespace ramen
