#pragma once

#include <string>
#include <string_view>

#include "gateway/config/settings.hpp"
#include "gateway/redis/command.hpp"

namespace ramen {

/// The names of all that the store keeps in Redis, and its Lua functions. `docs/cluster.md` describes them.
/// No function touches two keys, so it does not matter which slot a name with braces falls in.
class RedisLayout {
 public:
  static constexpr std::string_view version = "1";
  static constexpr std::size_t agendas = 8;

  explicit RedisLayout(const Settings& settings);

  std::string format() const { return prefix_ + "format"; }
  std::string user(std::string_view name) const { return key("user", name); }
  std::string room(std::string_view name) const { return key("room", name); }
  std::string topic(std::string_view name) const { return key("topic", name); }
  std::string topic_key(std::string_view scope) const { return key("key", scope); }
  std::string agenda(std::size_t index) const { return key("agenda", std::to_string(index % agendas)); }
  /// A `LeaderLease`.
  std::string lease(std::string_view name) const { return key("duty", name); }
  std::string probe(std::size_t index) const { return key("probe", std::to_string(index)); }

  /// Channels span a Redis's databases, so a room's names its own. In database 0 it is the room's key.
  std::string room_channel(std::string_view name, std::uint64_t database) const {
    return database == 0 ? room(name) : key("room" + std::to_string(database), name);
  }

  /// Exists while that event loop lives. It is also the loop's channel.
  std::string loop(std::string_view id) const { return key("loop", id); }

  /// A call of one of the Lua functions, to which its arguments are still to be added.
  redis::Command function(std::string_view name, std::string_view key) const;

  /// Its name holds a hash of the code and the settings, so gateways that differ in either can share a Redis.
  const std::string& library() const { return library_; }

 private:
  std::string key(std::string_view kind, std::string_view name) const;

  std::string prefix_;
  std::string library_name_;
  std::string library_;
};

}  // namespace ramen
