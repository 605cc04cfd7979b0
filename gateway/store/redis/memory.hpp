#pragma once

#include <optional>
#include <set>
#include <vector>

#include "core/error.hpp"
#include "core/message.hpp"
#include "gateway/redis/client.hpp"

namespace ramen {

/// Keeps the last of Redis's `maxmemory` for the higher priorities. It goes by what the primaries last said of their
/// memory, and what this loop has sent them since.
class RedisMemory {
 public:
  /// `warns`: whether this one logs a primary that may evict.
  RedisMemory(redis::Client& client, bool warns) : client_(client), warns_(warns) {}

  /// Counts `bytes` as sent, or gives the refusal. High priority is left for Redis itself to refuse.
  std::optional<Error> admit(Priority priority, std::size_t bytes);
  void tick(Instant now);

 private:
  struct Reading {
    std::size_t used;
    std::size_t most;
  };

  void measure();
  std::optional<Reading> read(std::string_view info);

  redis::Client& client_;
  bool warns_;
  std::set<const redis::Node*> warned_of_;
  std::vector<Reading> readings_;  ///< Of the primaries that refuse writes when they are full.
  std::size_t sent_ = 0;           ///< To each of them since then, if keys are spread evenly.
  Instant next_measure_;
  bool is_measuring_ = false;
};

}  // namespace ramen
