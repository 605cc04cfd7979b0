#pragma once

#include <fmt/format.h>

#include <cstring>
#include <string>
#include <string_view>

namespace ramen {

/// Valid for as long as `number` is.
inline std::string_view digits_of(const fmt::format_int& number) {
  return {number.data(), number.size()};
}

/// Appends each part in turn. Growing once, and not for each part, matters: this runs for every delivery.
template <class... Parts>
[[gnu::always_inline]] inline void concatenate(std::string& out, const Parts&... parts) {
  const std::size_t start = out.size();
  out.resize(start + (std::string_view(parts).size() + ...));
  char* at = out.data() + start;
  const auto append = [&at](std::string_view part) __attribute__((always_inline)) {
    // Inlined, a part of fixed size is copied without a call.
    if (!part.empty()) std::memcpy(at, part.data(), part.size());
    at += part.size();
  };
  (append(std::string_view(parts)), ...);
}

}  // namespace ramen
