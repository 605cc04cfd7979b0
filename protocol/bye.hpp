#pragma once

#include <fmt/core.h>

#include <chrono>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "core/delivery.hpp"

namespace ramen {

/// The last thing on a device's stream.
struct Bye {
  /// The wait is spread by `random`, so that clients which were cut off together do not come back together.
  Bye(CloseReason cause, std::uint64_t random)
      : reason(cause),
        reconnect(cause != CloseReason::replaced && cause != CloseReason::revoked),
        retry(reconnect ? 1000 + random % (cause == CloseReason::token_expired ? 2000 : 5000) : 0) {}

  /// Adds its members to a JSON object, and encodes that.
  std::string encode(nlohmann::ordered_json object) const;

  CloseReason reason;
  bool reconnect;
  std::chrono::milliseconds retry;
};

}  // namespace ramen
