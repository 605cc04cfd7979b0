#pragma once

#include "core/busy_topics.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/node/per_loop.hpp"
#include "gateway/node/traffic_stats.hpp"
#include "gateway/store/store.hpp"

namespace ramen {

/// Where one loop keeps its counts.
struct Counts {
  const TrafficStats& traffic;
  Store& store;
  const BusyTopics& topics;
};

/// The sum of all loops' counts.
struct Totals {
  TrafficStats traffic;
  StoreStats store;
  std::vector<TopicTraffic> topics;  ///< The busiest of each loop.
};

/// `done` is called on `home`.
inline void collect_totals(const PerLoop<Counts>& all, Loop& home, std::function<void(const Totals&)> done) {
  const auto add = [](Counts& counts, Totals& totals) {
    totals.traffic += counts.traffic;
    counts.store.add_stats(totals.store);
    std::ranges::move(counts.topics.busiest(time_now()), std::back_inserter(totals.topics));
  };
  all.gather<Totals>(home, add, std::move(done));
}

}  // namespace ramen
