#pragma once

#include <span>
#include <string>
#include <string_view>

#include "gateway/redis/command.hpp"

namespace ramen {

/// The names of all that the store keeps in Redis, and its Lua functions. `docs/cluster.md` describes them.
/// On a cluster no function touches two keys, so it does not matter which slot a name with braces falls in.
class RedisLayout {
 public:
  static constexpr std::string_view version = "2";

  RedisLayout(std::string prefix, std::uint64_t database);

  std::string format() const { return prefix_ + "format"; }

  /// For a log's name, or any other that starts with its kind.
  std::string key(std::string_view name) const;
  std::string key(std::string_view kind, std::string_view name) const { return key(kind).append(":").append(name); }
  std::string room(std::string_view name) const { return key("room", name); }

  /// For `SCAN`.
  std::string pattern_of_keys() const;

  /// Channels span a Redis's databases, so in any but the first they name their own. In a cluster, which has only that
  /// one, a channel has its key's name and slot.
  const std::string& channel_suffix() const { return channel_suffix_; }
  std::string channel(std::string_view name) const { return key(name).append(channel_suffix_); }

  // The inverses of `key` and `channel`.
  std::string_view name_in_key(std::string_view key) const { return key.substr(start_.size()); }
  std::string_view name_in_channel(std::string_view channel) const {
    return name_in_key(channel.substr(0, channel.size() - channel_suffix_.size()));
  }

  /// A call of one of the Lua functions, to which its arguments are still to be added.
  redis::Command function(std::string_view name, std::span<const std::string> keys) const;

  /// Its name holds a hash of the code, so two releases can share a Redis. It depends on no setting.
  const std::string& library() const { return library_; }

 private:
  std::string prefix_;
  std::string start_;
  std::string channel_suffix_;
  std::string library_name_;
  std::string library_;
};

}  // namespace ramen
