#pragma once

#include "core/budget.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/node/health.hpp"
#include "gateway/node/totals.hpp"

namespace ramen {

/// Tells the other gateways on the store how this one is doing, and tells operators how all are. It lives on the first
/// loop.
class Overview {
 public:
  using Problems = std::vector<GatewayStatus::Problem>;

  struct Sources {
    const PerLoop<Counts>& counts;
    const Health& health;
    const Budget& budget;
    std::function<void(Problems&)> add_problems;  ///< Those of `services/` and `app/`.
  };

  /// `board` is the first loop's, or null.
  Overview(Loop& loop, StatusBoard* board, std::string name, Sources sources);

  /// Any thread may call it. `done` is called on `home`.
  void read(Loop& home, std::function<void(const ClusterStatus&)> done);

  void tick();

  /// For a clean stop, so that the others do not take it for a crash.
  void leave();

 private:
  void read_own(std::function<void(ClusterStatus)> done);
  void add_others(ClusterStatus cluster, std::function<void(ClusterStatus)> done);
  GatewayStatus status_of(const Totals& totals) const;
  void add_problems(GatewayStatus& status, const StoreStats& store) const;

  Loop& loop_;
  StatusBoard* board_;
  const std::string id_;
  const std::string name_;
  const Sources sources_;
  const Instant started_ = instant_now();
  Instant next_post_;
  Interval sweeps_{std::chrono::minutes(1)};
};

}  // namespace ramen
