#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <string_view>

namespace ramen {

/// A value's fault, worded to follow the name of what was given: "is empty".
struct BadValue : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// As in `--listen is empty`, or for any other exception `--config: cannot read x`.
inline std::string describe_fault(std::string_view name, const std::exception& fault) {
  return fmt::format("{}{} {}", name, dynamic_cast<const BadValue*>(&fault) ? "" : ":", fault.what());
}

}  // namespace ramen
