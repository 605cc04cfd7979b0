#pragma once

#include <memory>
#include <vector>

#include "gateway/base/clock.hpp"
#include "gateway/metrics/peer_stats.hpp"

// All that the rest of the gateway knows of this folder, which the CMake option RAMEN_GRPC can leave out.
namespace ramen {

class RetryingPublisher;
struct Gateway;
struct Worker;

class GrpcServer {
 public:
  /// Ends the calls that are left, for which the loops must still run.
  virtual ~GrpcServer() = default;

  virtual std::uint16_t port() const = 0;

  /// On the first loop, before it is destroyed.
  virtual void stop_accepting() = 0;

  // Each on the worker's loop.
  virtual void tick(Worker& worker) = 0;
  virtual void drain(Worker& worker) = 0;
};

/// Republishes what the upstreams publish. It lives on the first loop.
class Relay {
 public:
  virtual ~Relay() = default;

  virtual void tick(Instant now) = 0;
  virtual std::vector<PeerStats> stats() const = 0;
};

/// Binds at once. Both throw `std::runtime_error`.
std::unique_ptr<GrpcServer> start_grpc_server(Gateway& gateway);
std::unique_ptr<Relay> start_relay(Worker& worker, RetryingPublisher& publisher);

}  // namespace ramen
