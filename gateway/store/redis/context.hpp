#pragma once

#include <functional>
#include <string>

#include "gateway/base/done.hpp"
#include "gateway/base/random.hpp"
#include "gateway/config/settings.hpp"
#include "gateway/redis/client.hpp"
#include "gateway/store/redis/layout.hpp"
#include "gateway/store/redis/packing.hpp"

namespace ramen {

/// One loop's way to call the store's Lua functions.
class RedisContext {
 public:
  RedisContext(const Settings& given, const RedisLayout& names, const redis::Server& server, Loop& own_loop)
      : settings(given),
        layout(names),
        loop(own_loop),
        client(loop, server),
        loop_id(fmt::format("{:016x}", random_seed())) {}

  /// A call with the first argument that every function takes. Its key is then kept for `lifetime`, unless that is 0.
  redis::Command function(std::string_view name, const std::string& key, Duration lifetime = {}) const {
    return function(name, std::span(&key, 1), lifetime);
  }
  redis::Command function(std::string_view name, std::span<const std::string> keys, Duration lifetime = {}) const;

  template <class... Arguments>
  void call(std::string_view name, const std::string& key, Duration lifetime, redis::OnReply done,
            const Arguments&... arguments) {
    client.call(key, std::move(function(name, key, lifetime).add(arguments...)), std::move(done));
  }

  /// No later call gives a position that is not above this.
  void saw_position(Position position) { highest_ = std::max(highest_, position); }
  Position highest_position() const { return highest_; }

  /// Another primary may be about to take over, whose clock may lack what the last one gave in its last moments.
  void expect_new_clock();

  template <class T>
  void refuse(Done<T> done, const Error& error) {
    loop.post([done = std::move(done), error] { done(error); });
  }

  const Settings& settings;
  const RedisLayout& layout;
  Loop& loop;
  redis::Client client;
  const std::string loop_id;

 private:
  Position highest_ = 0;
  Position leap_ = 0;
};

/// Passes on an error, or what `read` makes of the reply.
template <class T, class Read>
redis::OnReply reading(Done<T> done, Read read) {
  return [done = std::move(done), read](const Result<redis::Reply>& reply) {
    done(reply ? Result<T>(read(*reply)) : Result<T>(reply.error()));
  };
}

}  // namespace ramen
