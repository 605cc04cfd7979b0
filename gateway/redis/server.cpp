#include "gateway/redis/server.hpp"

#include <stdexcept>

#include "gateway/net/url.hpp"

namespace ramen::redis {
namespace {

std::uint16_t port_of(const Url& url) {
  return static_cast<std::uint16_t>(parse_unsigned(url.port).value_or(6379));
}

bool is_same_server(const Url& a, const Url& b) {
  return a.scheme == b.scheme && a.host == b.host && port_of(a) == port_of(b);
}

}  // namespace

const std::string& Server::own_url(const Settings& settings) {
  return is_url(settings.store) ? settings.store : settings.tier_redis;
}

bool Server::is_url(std::string_view text) {
  const std::string start = lower_case(text.substr(0, 9));
  return start.starts_with("redis://") || start.starts_with("rediss://");
}

Server Server::parse(std::string_view url, const Settings& settings) {
  const auto parts = is_url(url) ? Url::parse(url) : std::nullopt;
  const auto database = !parts || parts->path == "/" ? 0 : parse_unsigned(parts->path.substr(1));
  if (!parts || !database) {
    throw std::runtime_error(
        "a URL must be redis://[USER:PASSWORD@]HOST[:PORT][/DB], or rediss:// for TLS, with any @, / or # in the "
        "password "
        "written as %40, %2F or %23");
  }
  Server server;
  server.seed.host = parts->host.starts_with('[') ? parts->host.substr(1, parts->host.size() - 2) : parts->host;
  server.seed.port = port_of(*parts);
  server.user = parts->user;
  const auto own = Url::parse(own_url(settings));
  server.uses_password_file =
      parts->password.empty() && !settings.redis_password.get().empty() && (!own || is_same_server(*own, *parts));
  if (server.uses_password_file) {
    server.password = settings.redis_password;
  } else {
    // As redis-cli reads it, one name before the @ is the password.
    server.password.set(parts->password.empty() ? std::exchange(server.user, {}) : parts->password);
  }
  server.database = *database;
  if (parts->scheme == "rediss")
    server.tls = std::make_shared<TlsClient>(settings.redis_ca, settings.redis_cert, settings.redis_key);
  return server;
}

}  // namespace ramen::redis
