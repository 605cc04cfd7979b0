#pragma once

#include <string_view>

#include "core/text.hpp"

namespace ramen::redis {

/// The value on the line `name:value` of an answer to `INFO`. Empty if there is none.
inline std::string_view info_field(std::string_view info, std::string_view name) {
  for (const auto line : split(info, '\n')) {
    if (line.starts_with(name) && line.substr(name.size()).starts_with(':'))
      return trimmed(line.substr(name.size() + 1));
  }
  return {};
}

}  // namespace ramen::redis
