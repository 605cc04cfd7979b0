#pragma once

#include "gateway/grpc/methods.hpp"

namespace ramen {

struct Method {
  const char* path;
  std::optional<Scope> backend_scope;  ///< With one, tokens are refused. With none, an API key needs the scope `users`.
  bool needs_first_frame;
  void (*serve)(Call&, const std::shared_ptr<Rpc>&);
  bool is_public = false;  ///< It needs no credential.
};

/// The one way in for gRPC: checks a call as the router checks a request, and then hands it to its method.
void admit_rpc(Worker& worker, std::shared_ptr<Rpc> rpc, const Method& method, Request request);

}  // namespace ramen
