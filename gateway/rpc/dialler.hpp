#pragma once

#include <memory>
#include <vector>

#include "gateway/rpc/rpc.hpp"

namespace ramen {

/// Starts calls, and holds each until gRPC is done with it. Dropping the last channel joins gRPC's threads, so it must
/// not happen on one of them.
class Dialler {
 public:
  /// Waits for the calls, which must all have been abandoned.
  ~Dialler();

  /// Starts a call on a connection of its own. `address` is `HOST:PORT`, and `api_key` may be empty.
  /// The call is done once the caller has finished it, and the peer has ended it or it was cancelled.
  std::shared_ptr<Rpc> dial(std::string_view address, bool uses_tls, const char* method, const std::string& api_key);

 private:
  std::vector<std::shared_ptr<Rpc>> calls_;
};

}  // namespace ramen
