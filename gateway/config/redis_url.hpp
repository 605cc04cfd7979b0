#pragma once

#include "gateway/config/settings.hpp"
#include "gateway/redis/server.hpp"

namespace ramen {

/// Whether it starts with one of Redis's schemes, even if what follows is mistyped.
bool has_redis_scheme(std::string_view text);

bool is_redis_url(std::string_view text);

/// The Redis that `--redis-password-file` is for: the store, or else that of the tiers. Empty if there is neither.
const std::string& own_redis_url(const Settings& settings);

/// Whether the password for `url` comes from `--redis-password-file`: it has none, and it is the gateway's own Redis or
/// there is no such Redis.
bool uses_redis_password_file(std::string_view url, const Settings& settings);

/// Reads `redis://[[USER]:PASSWORD@]HOST[:PORT][/DB]` or `rediss://…`, with the settings' certificates and password.
/// Throws `std::runtime_error`, whose text never holds the URL.
redis::Server parse_redis_url(std::string_view url, const Settings& settings);

}  // namespace ramen
