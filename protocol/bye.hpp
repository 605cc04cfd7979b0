#pragma once

#include <fmt/core.h>

#include <chrono>
#include <cstdint>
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

  /// The members of its JSON object.
  std::string fields() const {
    return fmt::format(R"("reason":"{}","reconnect":{}{})", name_of(reason), reconnect,
                       reconnect ? fmt::format(R"(,"retry_ms":{})", retry.count()) : "");
  }

  CloseReason reason;
  bool reconnect;
  std::chrono::milliseconds retry;
};

}  // namespace ramen
