#pragma once

#include <map>

#include "gateway/base/join.hpp"
#include "gateway/store/redis/context.hpp"
#include "gateway/store/redis/memory.hpp"
#include "gateway/store/shared/shared_store.hpp"

namespace ramen {

/// Looks at the head of every log, round after round, at a pace that Redis hardly notices. One gateway does it for all.
/// It counts what the store holds, puts what is overdue on the agenda, and keeps users to their share of topics' logs.
class RedisCensus {
 public:
  struct Totals {
    std::uint64_t devices = 0;
    std::uint64_t messages = 0;
  };

  RedisCensus(RedisContext& context, RedisMemory& memory, shared::SharedStore& store)
      : context_(context), memory_(memory), store_(store) {}

  void tick(Instant now, bool is_leader);

  /// Of the last round that any gateway has finished.
  const Totals& totals() const { return totals_; }

 private:
  struct Scan {
    redis::Slot slot;
    std::string cursor = "0";
    const redis::Node* giver = nullptr;
    bool is_done = false;
  };

  using LogsBySize = std::multimap<std::uint64_t, std::string>;

  struct Round {
    std::vector<Scan> scans;
    Totals totals = {};
    std::map<std::uint64_t, LogsBySize> owned = {};  ///< Topics' logs, by owner.
    bool has_failed = false;
  };

  void read_totals();
  void scan(Scan& scan, const Join& join);
  void count(const std::string& log, const packing::Head& head);
  void finish_round();

  RedisContext& context_;
  RedisMemory& memory_;
  shared::SharedStore& store_;
  Totals totals_;
  std::optional<Round> round_;
  bool is_scanning_ = false;
  Instant started_;
  Instant next_round_;
  Interval readings_{std::chrono::seconds(1)};
  Interval errors_{std::chrono::minutes(1)};
};

}  // namespace ramen
