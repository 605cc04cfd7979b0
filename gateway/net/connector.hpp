#pragma once

#include "gateway/base/lifetime.hpp"
#include "gateway/net/host_port.hpp"
#include "gateway/net/loop.hpp"
#include "gateway/net/socket.hpp"

namespace ramen {

/// One attempt to connect to a server. Destroying it gives the attempt up, and calls nothing back.
class Connector {
 public:
  /// Gets a socket, or an empty one and the cause. It may destroy the connector.
  using Connected = std::function<void(Socket, std::string_view failure)>;

  /// Successive `attempt`s go round the host's addresses.
  Connector(Loop& loop, const HostPort& peer, std::size_t attempt, Connected done);
  ~Connector();

 private:
  struct State;

  std::unique_ptr<State> state_;
  Lifetime lifetime_;
};

}  // namespace ramen
