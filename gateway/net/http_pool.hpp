#pragma once

#include <memory>

#include "gateway/net/http_client.hpp"
#include "gateway/net/loop.hpp"

namespace ramen {

/// Makes one loop's calls to other servers, and keeps their connections open. It has a thread of its own, because a
/// TLS handshake takes longer than a loop can spare. Destroying it abandons the calls under way.
class HttpPool {
 public:
  HttpPool(Loop& loop, std::string proxy);
  ~HttpPool();

  /// `done` is called on the loop, and never from within this.
  void call(HttpCall call, std::function<void(HttpAnswer)> done);

 private:
  class State;

  Loop& loop_;
  std::string proxy_;
  std::unique_ptr<State> state_;  ///< Made for the first call.
};

}  // namespace ramen
