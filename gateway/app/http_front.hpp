#pragma once

#include "gateway/api/http/metrics_page.hpp"
#include "gateway/api/http/router.hpp"
#include "gateway/api/streams/stream.hpp"
#include "gateway/node/node.hpp"
#include "gateway/node/overview.hpp"

namespace ramen {

/// One loop's HTTP port: its connections, and the routes and streams on them.
class HttpFront {
 public:
  /// Adds itself to `stream_hosts`.
  HttpFront(Node& node, const NodeGroup& group, const Gate& gate, PerLoop<StreamHost>& stream_hosts,
            const MetricsPage& metrics, Overview& overview);

  void serve(Socket socket) { server_.serve(std::move(socket)); }
  void tick();
  void drain() { connections_.drain(); }
  void close_all() { connections_.close_all(); }

 private:
  const Access& access_;
  std::uint64_t key_generation_ = 0;  ///< `Access::generation` when the streams' credentials were last checked.
  ConnectionSet connections_;
  StreamHost streams_;
  Router router_;
  HttpServer server_;
};

}  // namespace ramen
