#pragma once

#include "gateway/store/redis/blocking_client.hpp"

namespace ramen {

/// Rewrites the keys of format 1 as format 2, and then says so in the format key. It is safe to end at any point, to
/// repeat, and to run beside another. Throws `Error`.
void migrate_redis_from_format_1(BlockingClient& client, const std::string& identity, const std::stop_token& stop);

}  // namespace ramen
