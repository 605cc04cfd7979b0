#pragma once

#include "gateway/net/listener.hpp"
#include "gateway/rpc/rpc.hpp"

namespace ramen {

/// Speaks gRPC on a port, and hands each new call to a handler.
class RpcServer {
 public:
  struct Options {
    Listener::Options listener;
    std::string tls_cert;  ///< Empty for no TLS.
    std::string tls_key;
    Duration request_timeout;
    Duration idle_timeout;
    Duration write_timeout;
    std::size_t metadata_bytes;
    std::size_t frame_bytes;
    std::size_t buffered_bytes;
    std::size_t public_call_bytes;  ///< For all calls that need no credential.
  };

  struct Method {
    const char* path;
    bool is_public;  ///< It needs no credential.
  };

  struct IncomingCall {
    std::size_t method;  ///< Its index.
    std::shared_ptr<Rpc> rpc;
    Address peer;
    std::vector<std::pair<std::string, std::string>> metadata;
  };

  /// Called on one of gRPC's threads.
  using Handler = std::function<void(IncomingCall)>;

  /// Binds at once, and accepts on `loop`. Throws `std::runtime_error`.
  RpcServer(Loop& loop, Sockets& sockets, const Options& options, const std::vector<Method>& methods, Handler handler);
  ~RpcServer();

  std::uint16_t port() const;
  std::size_t open_calls() const;

  /// On its loop.
  void stop_accepting();

  /// Cancels the calls that are left, and waits until their handlers have finished them. It is not for a loop.
  void shut_down();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace ramen
