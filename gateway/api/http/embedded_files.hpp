#pragma once

#include <optional>
#include <string_view>

namespace ramen {

/// A file of `web/`, or `openapi.json`. The build generates this function.
std::optional<std::string_view> embedded_file(std::string_view name);

}  // namespace ramen
