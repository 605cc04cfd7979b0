#pragma once

#include <fmt/core.h>

#include <random>

#include "core/stats.hpp"
#include "gateway/base/done.hpp"
#include "gateway/base/random.hpp"
#include "gateway/redis/channels.hpp"
#include "gateway/store/redis/layout.hpp"
#include "gateway/store/redis/memory.hpp"

namespace ramen {

/// What the parts of one loop's Redis store share.
struct RedisContext {
  /// The length of a loop's id, and of a subscription's token.
  static constexpr std::size_t token_bytes = 16;

  RedisContext(const Settings& given, const RedisLayout& names, const redis::Server& server, Loop& own_loop,
               RedisWrites& writes, bool is_first_loop)
      : settings(given),
        layout(names),
        loop(own_loop),
        client(loop, server),
        channels(loop, client),
        memory(client, writes, settings.limits, is_first_loop),
        random(random_seed()),
        ids(random()),
        loop_id(make_token()) {}

  std::string make_token() { return fmt::format("{:016x}", random()); }

  /// Calls one of the Lua functions.
  template <class... Arguments>
  void call(std::string_view function, const std::string& key, redis::OnReply done, const Arguments&... arguments) {
    client.call(key, std::move(layout.function(function, key).add(arguments...)), std::move(done));
  }

  template <class T>
  void refuse(Done<T> done, const Error& error) {
    loop.post([done = std::move(done), error] { done(error); });
  }

  const Settings& settings;
  const RedisLayout& layout;
  Loop& loop;
  redis::Client client;
  redis::Channels channels;
  RedisMemory memory;
  std::mt19937_64 random;
  IdSource ids;
  const std::string loop_id;
  StoreStats stats;
  Interval loss_errors{std::chrono::minutes(1)};  ///< The same error is not logged at each retry.
  TextMap<std::size_t> expired_in_queues;
};

}  // namespace ramen
