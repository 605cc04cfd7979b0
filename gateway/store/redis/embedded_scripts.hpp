#pragma once

#include <optional>
#include <string_view>

namespace ramen {

/// A Lua file of this folder. The build generates this function.
std::optional<std::string_view> embedded_script(std::string_view name);

}  // namespace ramen
