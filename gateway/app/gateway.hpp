#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "core/budget.hpp"
#include "gateway/access/access.hpp"
#include "gateway/access/origins.hpp"
#include "gateway/access/throttle.hpp"
#include "gateway/config/settings.hpp"
#include "gateway/net/listener.hpp"
#include "gateway/store/store.hpp"

namespace ramen {

class Services;
struct Worker;

/// What a stream is told of a refusal that will pass.
inline CloseReason close_reason_of(const Error& error) {
  return error.cause == Cause::shutting_down ? CloseReason::shutdown : CloseReason::overloaded;
}

/// What all loops share. Each part is constant or safe on any thread.
struct Gateway {
  explicit Gateway(Settings given);
  ~Gateway();

  /// The loop that has a user's devices, or that orders a room's messages.
  Worker& worker_of(std::string_view name) const;

  /// The one check of where a request comes from and who is asking, on any transport. Throws `Error`.
  Principal identify(const Request& request) const;

  /// Why it is not ready for new messages or streams, if it is not.
  std::optional<Error> health_error() const;

  /// Throws a 503 while it drains, and until the triggers can hear of what it accepts.
  void check_accepting() const;

  Listener::Options listener_options(const HostPort& address, std::string_view flag) const;

  const Settings settings;
  Origins origins;
  Access access;
  std::vector<Network> trusted_proxies;
  Throttle connect_throttle;
  Throttle chat_throttle;
  Throttle frame_throttle;
  Budget budget;
  Sockets sockets;
  Quota http_sockets{&sockets.open};
  Quota grpc_calls;
  std::atomic<bool> reload_failed = false;
  std::atomic<bool> draining = false;
  std::atomic<bool> services_started = false;
  Services* services = nullptr;  ///< Only for the first loop.
  std::unique_ptr<StoreBackend> store_backend;
  std::vector<std::unique_ptr<Worker>> workers;
};

}  // namespace ramen
