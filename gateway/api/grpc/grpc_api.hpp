#pragma once

#include "gateway/net/listener.hpp"
#include "gateway/node/node.hpp"

namespace ramen {

/// The gRPC services. It names no type of gRPC's, so that the CMake option RAMEN_GRPC can leave this folder out.
class GrpcApi {
 public:
  /// After the loops have stopped, and before their nodes are destroyed.
  virtual ~GrpcApi() = default;

  virtual std::uint16_t port() const = 0;
  virtual std::size_t open_calls() const = 0;

  // Each on the loop with that index.
  virtual void tick(std::size_t loop) = 0;
  virtual void drain(std::size_t loop) = 0;

  /// On the first loop.
  virtual void stop_accepting() = 0;

  /// Ends the calls that are left. It is not for a loop, and they must still run.
  virtual void shut_down() = 0;
};

/// Binds at once. Throws `std::runtime_error`.
std::unique_ptr<GrpcApi> start_grpc_api(const Listener::Options& listener, Sockets& sockets, const Gate& gate,
                                        const NodeGroup& group, std::deque<Node>& nodes);

}  // namespace ramen
