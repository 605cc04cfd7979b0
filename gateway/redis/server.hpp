#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "gateway/config/settings.hpp"
#include "gateway/net/tls.hpp"

namespace ramen::redis {

/// How to reach a Redis, or any one node of a cluster.
struct Server {
  static bool is_url(std::string_view text);

  /// The Redis that `--redis-password-file` is for: the store, or else that of the tiers. Empty if there is neither.
  static const std::string& own_url(const Settings& settings);

  /// Reads `redis://[[USER]:PASSWORD@]HOST[:PORT][/DB]` or `rediss://…`. The settings give the certificates, and the
  /// password of the gateway's own Redis; with no such Redis, of this one. Throws `std::runtime_error`, whose text
  /// never holds the URL.
  static Server parse(std::string_view url, const Settings& settings);

  HostPort seed;
  std::string user;
  Secret password;
  bool uses_password_file = false;
  std::uint64_t database = 0;
  std::shared_ptr<const TlsClient> tls;
  std::string library;  ///< Lua functions that each connection makes sure are loaded, if any.
};

}  // namespace ramen::redis
