#pragma once

#include <chrono>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "core/device.hpp"

namespace ramen {

/// The first thing on the stream of a client that asked with `epoch=`.
struct Hello {
  /// Adds its members to a JSON object, and encodes that.
  std::string encode(nlohmann::ordered_json object) const;

  const Opened& device;
  std::chrono::milliseconds heartbeat;
  std::optional<Time> now = {};  ///< For a client that has a token to renew, and whose own clock may be wrong.
};

}  // namespace ramen
