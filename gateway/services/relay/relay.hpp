#pragma once

#include "gateway/net/loop.hpp"
#include "gateway/node/health.hpp"
#include "gateway/node/publisher.hpp"
#include "gateway/services/queue/peer_stats.hpp"

namespace ramen {

/// Republishes what the upstreams publish, and announces this gateway in its tier. It lives on the first loop, and
/// names no type of gRPC's, so that the CMake option RAMEN_GRPC can leave this folder out.
class Relay {
 public:
  struct Dependencies {
    Loop& loop;
    const Settings& settings;
    const Health& health;
    const StoreBackend& store_backend;
    Store& store;
    Publisher& publisher;
  };

  virtual ~Relay() = default;

  virtual void tick(Instant now) = 0;
  virtual std::vector<PeerStats> stats() const = 0;
};

/// `tier_address` is what to announce under `--tier`, or empty. Throws `std::runtime_error`.
std::unique_ptr<Relay> start_relay(const Relay::Dependencies& dependencies, std::string tier_address);

}  // namespace ramen
