#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/limits.hpp"

namespace ramen {

// Each throws `Error`.

/// The token in the frame `{"token":"…"}`, or nothing for any other frame.
std::optional<std::string> read_token_frame(std::string_view text, const Limits& limits);

/// Reads the body of a request to revoke, and gives the `jti` that it names, if any.
std::optional<std::string> parse_revoke_request(std::string_view body, const Limits& limits);

}  // namespace ramen
