#pragma once

#include "gateway/app/worker.hpp"
#include "gateway/base/lifetime.hpp"

namespace ramen {

/// Work that only one of the gateways on a store does at a time.
class LeaderLease {
 public:
  LeaderLease(Worker& worker, std::string name) : worker_(worker), name_(std::move(name)) {}

  void tick(Instant now) {
    if (now < next_claim_ || std::exchange(claiming_, true)) return;
    next_claim_ = now + std::chrono::seconds(1);
    worker_.store->claim_lease(name_, lifetime_.guard([this, now](const Result<bool>& granted) {
      claiming_ = false;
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
  Worker& worker_;
  std::string name_;
  Instant next_claim_;
  Instant held_until_;
  bool claiming_ = false;
  bool is_anothers_ = false;
  Lifetime lifetime_;
};

}  // namespace ramen
