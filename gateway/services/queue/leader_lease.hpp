#pragma once

#include "gateway/base/clock.hpp"
#include "gateway/base/lifetime.hpp"
#include "gateway/store/store.hpp"

namespace ramen {

/// Elects one of the gateways on a store for work that only one may do at a time.
class LeaderLease {
 public:
  LeaderLease(Store& store, std::string name) : store_(store), name_(std::move(name)) {}

  /// Claims or renews it.
  void tick(Instant now) {
    if (is_claiming_ || !claims_.is_due(now)) return;
    is_claiming_ = true;
    store_.claim_lease(name_, lifetime_.guard([this, now](const Result<bool>& granted) {
      is_claiming_ = false;
      is_anothers_ = granted && !*granted;
      if (!granted) return;
      // A second less than the store's lease, so that this one stops before another starts.
      held_until_ = *granted ? now + std::chrono::seconds(3) : Instant();
    }));
  }

  bool is_held(Instant now) const { return now < held_until_; }

  /// Whether the store's last answer was that another gateway has it.
  bool is_anothers() const { return is_anothers_; }

 private:
  Store& store_;
  std::string name_;
  Interval claims_{std::chrono::seconds(1)};
  Instant held_until_;
  bool is_claiming_ = false;
  bool is_anothers_ = false;
  Lifetime lifetime_;
};

}  // namespace ramen
