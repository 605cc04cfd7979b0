#pragma once

#include "gateway/access/gate.hpp"
#include "gateway/api/grpc/rpc_set.hpp"
#include "gateway/rpc/rpc.hpp"

namespace ramen {

/// A gRPC call that has passed the gate.
struct RpcExchange {
  const Limits& limits;
  RpcSet& here;
  std::shared_ptr<Rpc> rpc;
  Request request;  ///< The metadata as its headers, and the first frame as its body if the method asks for that.
  Admission admission = {};
};

struct Method {
  const char* path;
  std::optional<Scope> backend_scope;  ///< As `Gate::authorize` takes it.
  bool needs_first_frame;
  std::function<void(RpcExchange&)> serve;
  bool is_public = false;     ///< It needs no credential.
  bool takes_tokens = false;  ///< As `Gate::authorize` takes it.
};

/// Puts a new call through the gate, as the router does a request, and then hands it to its method.
void admit_rpc(RpcSet& set, const Gate& gate, const Method& method, std::shared_ptr<Rpc> rpc, Request request);

}  // namespace ramen
