#pragma once

#include <algorithm>
#include <atomic>
#include <optional>
#include <set>
#include <vector>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/message.hpp"
#include "gateway/redis/client.hpp"

namespace ramen {

/// The bytes of messages that all loops have for each primary, if keys are spread evenly.
struct RedisWrites {
  Quota under_way;
  std::atomic<std::size_t> done = 0;  ///< Since the start.
};

/// Keeps the last of Redis's `maxmemory` for the higher priorities. It goes by what the primaries last said of their
/// memory, and what this gateway has let in since.
class RedisMemory {
 public:
  /// `warns`: whether this one logs a primary that may evict.
  RedisMemory(redis::Client& client, RedisWrites& writes, const Limits& limits, bool warns)
      : client_(client), writes_(writes), limits_(limits), warns_(warns) {}

  /// The refusal, if there is no room for `bytes`. High priority is left for Redis itself to refuse. With
  /// `more_follows`, it comes a little earlier, so that the next step of the same work usually fits.
  std::optional<Error> refusal_of(Priority priority, std::size_t bytes, bool more_follows = false);

  /// Counts `bytes` as under way, until the result is given to `settle`.
  Charge reserve(std::size_t bytes) { return {writes_.under_way, for_each_primary(bytes)}; }

  /// Redis has answered for what was reserved.
  void settle(Charge reserved);

  void tick(Instant now);

 private:
  struct Reading {
    std::size_t used;
    std::size_t most;
  };

  std::size_t for_each_primary(std::size_t bytes) const {
    return bytes / std::max<std::size_t>(client_.primary_count(), 1);
  }
  void measure_if_stale();
  void measure();
  std::optional<Reading> read(std::string_view info);

  redis::Client& client_;
  RedisWrites& writes_;
  const Limits& limits_;
  bool warns_;
  std::set<const redis::Node*> warned_of_;
  std::vector<Reading> readings_;  ///< Of the primaries that refuse writes when they are full.
  std::size_t done_before_ = 0;    ///< The writes that were done when those were asked for.
  Instant next_measure_;
  bool is_measuring_ = false;
};

}  // namespace ramen
