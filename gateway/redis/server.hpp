#pragma once

#include "core/store_errors.hpp"
#include "gateway/base/reloadable.hpp"
#include "gateway/net/host_port.hpp"
#include "gateway/net/tls.hpp"

namespace ramen::redis {

/// How to reach a Redis, or any one node of a cluster.
struct Server {
  /// The 503 for a call that has failed.
  Error failure(std::string_view cause) const {
    return is_store ? store_unavailable(cause) : Error(Status::unavailable, "redis_unavailable", "{}", cause);
  }

  HostPort seed;
  std::string user;
  Secret password;
  std::uint64_t database = 0;
  std::shared_ptr<const TlsClient> tls;
  std::string library;    ///< Lua functions that each connection makes sure are loaded, if any.
  bool is_store = false;  ///< Then its failures say that the store is failing.
};

}  // namespace ramen::redis
