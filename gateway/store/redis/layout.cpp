#include "gateway/store/redis/layout.hpp"

#include <fmt/core.h>

#include "core/delivery.hpp"
#include "gateway/store/redis/embedded_scripts.hpp"
#include "protocol/concatenate.hpp"

namespace ramen {
namespace {

/// A subscription's place in its topic's set is renewed when the device is seen, and outlasts the device.
std::string settings_table(const Settings& settings, std::size_t user_name_at) {
  const Limits& limits = settings.limits;
  const Duration longest_unseen = std::max(limits.device_ttl, limits.ephemeral_ttl) + settings.redis_lease;
  const Duration user_lifetime = longest_unseen + max_ttl;
  return fmt::format(
      "local SETTINGS = {{ idempotency_window = {}, mailbox = {{ messages = {}, bytes = {} }}, "
      "queue = {{ messages = {}, bytes = {} }}, user_devices = {}, subscriptions = {}, device_ttl = {}, "
      "ephemeral_ttl = {}, lease = {}, user_lifetime = {}, user_name_at = {}, index_renewal = {}, "
      "index_lifetime = {}, room_messages = {}, room_lifetime = {}, max_unknown_seq = {}, max_ttl = {} }}\n",
      idempotency_window.count(), limits.mailbox_messages, limits.mailbox_bytes, limits.queue_messages,
      limits.queue_bytes, limits.user_devices, limits.subscriptions, limits.device_ttl.count(),
      limits.ephemeral_ttl.count(), settings.redis_lease.count(), user_lifetime.count(), user_name_at,
      user_lifetime.count() / 2, 2 * user_lifetime.count(), limits.room_messages, settings.redis_room_ttl.count(),
      max_unknown_seq, max_ttl.count());
}

}  // namespace

RedisLayout::RedisLayout(const Settings& settings) : prefix_(settings.redis_prefix) {
  const std::string table = settings_table(settings, user("").size() + 1);
  std::string code;
  for (const char* name : {"record.lua", "head.lua", "lanes.lua", "mailbox.lua", "topics.lua", "user.lua",
                           "user_functions.lua", "room_functions.lua", "shared_functions.lua"}) {
    code += *embedded_script(name);
  }
  library_name_ = fmt::format("ramen_{:016x}", stable_hash(table + code));
  library_ = fmt::format(
      "#!lua name={0}\n{1}local function register(name, callback, flags)\n"
      "  redis.register_function{{ function_name = '{0}_' .. name, callback = callback, flags = flags }}\n"
      "end\n{2}",
      library_name_, table, code);
}

std::string RedisLayout::key(std::string_view kind, std::string_view name) const {
  std::string key;
  concatenate(key, prefix_, version, ":", kind, ":", name);
  return key;
}

redis::Command RedisLayout::function(std::string_view name, std::string_view key) const {
  return redis::Command("FCALL", fmt::format("{}_{}", library_name_, name), "1", key);
}

}  // namespace ramen
