#pragma once

#include "gateway/config/settings.hpp"

namespace ramen {

struct Transferred {
  std::size_t devices = 0;
  std::size_t subscriptions = 0;
  std::size_t messages = 0;  ///< One counts once for each user and each held topic that it is stored for.
  std::size_t keys = 0;
  std::size_t rooms = 0;
  std::size_t chat_messages = 0;
};

/// Copies a stopped gateway's file into the Redis of `settings`, which no gateway serves until it has all. After an
/// interruption it starts afresh. Throws `std::runtime_error`, whose text never holds the URL.
Transferred transfer_to_redis(const std::string& path, const Settings& settings);

}  // namespace ramen
