#include "gateway/store/redis/layout.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/store/redis/embedded_scripts.hpp"
#include "protocol/concatenate.hpp"

namespace ramen {

RedisLayout::RedisLayout(std::string prefix, std::uint64_t database)
    : prefix_(std::move(prefix)),
      start_(fmt::format("{}{}:", prefix_, version)),
      channel_suffix_(database == 0 ? "" : fmt::format("\xFF{}", database)) {
  std::string code;
  for (const char* name : {"head.lua", "logs.lua", "rooms.lua", "presence.lua", "keys.lua", "users.lua", "moving.lua"})
    code += *embedded_script(name);
  library_name_ = fmt::format("ramen_{:016x}", stable_hash(code));
  library_ = fmt::format(
      "#!lua name={0}\nlocal LOADED_AT = {2}\nlocal function register(name, callback, flags)\n"
      "  redis.register_function{{ function_name = '{0}_' .. name, callback = callback, flags = flags }}\n"
      "end\n{1}",
      library_name_, code, time_now().time_since_epoch().count());
}

std::string RedisLayout::key(std::string_view name) const {
  std::string key;
  concatenate(key, start_, name);
  return key;
}

std::string RedisLayout::pattern_of_keys() const {
  return redis::literal_pattern(start_) + "*";
}

redis::Command RedisLayout::function(std::string_view name, std::span<const std::string> keys) const {
  redis::Command command("FCALL", std::string(library_name_).append("_").append(name), keys.size());
  for (const std::string& key : keys) command.add(key);
  return command;
}

}  // namespace ramen
