#pragma once

#include <toml++/toml.h>

#include <optional>
#include <string>

namespace ramen {

/// Throws `UsageError`, with the line.
toml::table parse_toml_file(const std::string& path);

/// A string as it is, or a number or boolean as it would be typed. Nothing for any other value.
std::optional<std::string> scalar_text(const toml::node& node);

}  // namespace ramen
