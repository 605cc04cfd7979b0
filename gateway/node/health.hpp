#pragma once

#include "gateway/access/key_ring.hpp"
#include "gateway/store/store.hpp"

namespace ramen {

/// Whether the gateway can take new messages and streams. Any thread may call it.
class Health {
 public:
  Health(const StoreBackend& store, const KeyRing& keys) : store_(store), keys_(keys) {}

  /// Why it is not ready, if it is not. This is what `/readyz` says.
  std::optional<Error> error() const;

  /// Throws a 503 while it drains, and until the triggers can hear of what it accepts.
  void check_accepting() const;

  bool is_draining() const { return is_draining_; }
  void start_draining() { is_draining_ = true; }

  bool have_services_started() const { return have_services_started_; }
  void mark_services_started() { have_services_started_ = true; }

 private:
  const StoreBackend& store_;
  const KeyRing& keys_;
  std::atomic<bool> is_draining_ = false;
  std::atomic<bool> have_services_started_ = false;
};

}  // namespace ramen
