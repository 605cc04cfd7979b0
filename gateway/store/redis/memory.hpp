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
  std::atomic<std::size_t> under_way = 0;
  std::atomic<std::size_t> done = 0;  ///< Since the start.
};

/// Keeps the last of Redis's `maxmemory` for the higher priorities. It goes by what the primaries last said of their
/// memory, and what this gateway has let in since.
class RedisMemory {
 public:
  /// `warns`: whether this one logs a primary that may evict.
  RedisMemory(redis::Client& client, RedisWrites& writes, bool warns)
      : client_(client), writes_(writes), warns_(warns) {}

  /// The refusal, if there is no room for `bytes`. With `more_follows`, it comes a little earlier, so that the next
  /// step of the same work usually fits.
  std::optional<Error> refusal_of(Priority priority, std::size_t bytes, bool more_follows = false);

  /// The same for more subscriptions, which would take `bytes` for their user.
  std::optional<Error> refusal_of_subscriptions(std::size_t bytes);

  /// Counts `bytes` as under way, until the result is given to `finish_write`.
  std::size_t start_write(std::size_t bytes);
  void finish_write(std::size_t counted, bool may_be_kept);

  // Of all primaries together. With no limit, `all_bytes` is 0.
  std::size_t used_bytes() const;
  std::size_t all_bytes() const;

  /// Whether any primary is.
  bool is_half_full() const;

  void tick(Instant now);

 private:
  struct Reading {
    std::size_t used;
    std::size_t most;  ///< 0 for no limit.
  };

  std::size_t for_each_primary(std::size_t bytes) const {
    return bytes / std::max<std::size_t>(client_.primary_count(), 1);
  }
  void measure_if_stale();
  void measure();
  Reading read(std::string_view info);

  redis::Client& client_;
  RedisWrites& writes_;
  bool warns_;
  std::set<const redis::Node*> warned_of_;
  std::vector<Reading> readings_;
  std::size_t done_before_ = 0;  ///< The writes that were done when those were asked for.
  Instant next_measure_;
  bool is_measuring_ = false;
};

}  // namespace ramen
