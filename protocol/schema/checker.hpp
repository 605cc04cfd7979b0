#pragma once

#include <optional>
#include <string>

#include "protocol/schema/rules.hpp"

namespace ramen::json_schema {

/// The place and cause if `data` does not fit. Throws `invalid_data` if that takes more work than its `bytes` allow.
std::optional<std::string> find_fault(const Rules& rules, const Json& data, std::size_t bytes);

}  // namespace ramen::json_schema
