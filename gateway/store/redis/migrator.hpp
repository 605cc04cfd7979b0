#pragma once

#include <atomic>
#include <thread>

#include "gateway/store/redis/context.hpp"

namespace ramen {

/// Migrates a store of format 1 on a thread of its own, while this gateway has the lease for that.
class RedisMigrator {
 public:
  /// Only one loop of a gateway `takes_part`.
  RedisMigrator(RedisContext& context, bool takes_part) : context_(context), takes_part_(takes_part) {}

  /// Call with the words of the format key each time that it is read, and is not of this release. Gives the refusal if
  /// the store is on its way to this release's format.
  std::optional<Error> on_format(const std::vector<std::string_view>& words);

 private:
  void start(const std::string& identity);

  RedisContext& context_;
  bool takes_part_;
  Interval starts_{std::chrono::seconds(1)};
  std::atomic<bool> is_running_ = false;
  std::jthread thread_;
};

}  // namespace ramen
