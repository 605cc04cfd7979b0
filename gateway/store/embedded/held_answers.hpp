#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <mutex>
#include <span>
#include <vector>

#include "core/holds.hpp"
#include "core/message.hpp"

namespace ramen {

/// What each shard holds publishers for. Any thread may call it.
class SharedHolds {
 public:
  explicit SharedHolds(std::size_t shards) : by_shard_(shards) {}

  void set(std::size_t shard, Holds holds);

  /// It takes no lock, and is nearly always true.
  bool empty() const { return holding_shards_.load(std::memory_order_relaxed) == 0; }
  bool concern(const Recipients& recipients) const;

 private:
  mutable std::mutex mutex_;
  std::vector<Holds> by_shard_;
  std::atomic<std::size_t> holding_shards_ = 0;
};

/// One loop's answers to publishes that wait for a client to catch up. The messages are stored and on their way; it is
/// the publisher's next request that is put off.
class HeldAnswers {
 public:
  /// So that no publisher takes the wait for a failure.
  static constexpr Duration longest_wait = std::chrono::seconds(5);

  explicit HeldAnswers(const SharedHolds& holds) : holds_(holds) {}

  /// Whom a publish must wait for, if anyone.
  std::optional<Recipients> must_wait(std::span<const Publication> published) const;
  void add(Recipients recipients, Time now, std::function<void()> answer);

  /// Gives the answers that need wait no longer.
  void release(Time now);
  bool empty() const { return held_.empty(); }

 private:
  struct Held {
    Recipients recipients;
    Time since;
    std::function<void()> answer;
  };

  const SharedHolds& holds_;
  std::list<Held> held_;
};

}  // namespace ramen
