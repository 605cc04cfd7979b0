#pragma once

#include <span>

#include "gateway/store/redis/context.hpp"
#include "gateway/store/redis/memory.hpp"

namespace ramen {

/// Counts a client's messages towards its user's share of Redis, through all gateways. Each counts once for every log
/// that may take it, until its TTL ends. Gives a 429 if they do not fit, or a 503 once Redis is half full.
void charge_client(RedisContext& context, const RedisMemory& memory, std::span<const Publication> publications,
                   Done<Nothing> done);

}  // namespace ramen
