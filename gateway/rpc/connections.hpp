#pragma once

#include <grpcpp/server_builder.h>

#include <map>
#include <memory>
#include <mutex>

#include "gateway/net/listener.hpp"

namespace ramen {

/// Accepts gRPC's connections for it, so that they count as other sockets do. One is a stranger while it has no call
/// that was let in. It lives on one loop.
class GrpcConnections {
 public:
  class Connection;

  /// Binds at once. Throws `std::runtime_error`.
  GrpcConnections(Loop& loop, const Listener::Options& options, Sockets& sockets, std::size_t public_call_bytes,
                  grpc::experimental::ExternalConnectionAcceptor& acceptor);
  ~GrpcConnections();

  std::uint16_t port() const { return port_; }

  /// Stops accepting and watching. The connections themselves are gRPC's to close.
  void stop();

  /// Keeps the connection from this peer from being evicted, while the result is held. Any thread may call it.
  std::shared_ptr<void> vouch_for(const Address& peer, std::uint16_t peer_port);

  /// A place for a call that needs no credential, while the result is held; null if there is none. Each connection has
  /// one of its own, and the others are shared by all. Any thread may call it.
  std::shared_ptr<void> place_public_call(const Address& peer, std::uint16_t peer_port);

 private:
  using Key = std::pair<decltype(Address::bytes), std::uint16_t>;

  std::shared_ptr<Connection> find(const Address& peer, std::uint16_t peer_port) const;
  void accept(Socket socket);
  void remove(const Connection& connection);

  Loop& loop_;
  Sockets& sockets_;
  std::size_t public_call_bytes_;  ///< What the shared places may take in all.
  grpc::experimental::ExternalConnectionAcceptor& acceptor_;
  std::optional<Listener> listener_;
  std::uint16_t port_;
  std::mutex mutex_;  ///< Guards all below, and each connection's socket and counts of calls.
  std::multimap<Key, std::shared_ptr<Connection>> by_peer_;
  std::size_t shared_public_calls_ = 0;
};

}  // namespace ramen
