#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "core/text.hpp"

/// A message's trail names the trigger rules, relaying gateways and regions that led to it, so that each can tell
/// when it has come round again. It is their marks, joined by commas.
namespace ramen::trail {

/// The last mark of what another region has forwarded. A rule's starts with 'r', and a relaying gateway's with 'g'.
inline constexpr std::string_view forwarded = "f";

/// The gateways on one store leave this on what they send to a relay.
inline std::string relay_mark(std::string_view store_identity) {
  return fmt::format("g{:x}", stable_hash(store_identity));
}

inline std::string_view last_mark(std::string_view trail) {
  return trail.substr(trail.rfind(',') + 1);
}

inline bool has(std::string_view trail, std::string_view mark) {
  const auto marks = split(trail, ',');
  return std::ranges::find(marks, mark) != marks.end();
}

inline std::string extended(std::string_view trail, std::string_view mark) {
  return std::string(trail).append(trail.empty() ? "" : ",").append(mark);
}

}  // namespace ramen::trail
