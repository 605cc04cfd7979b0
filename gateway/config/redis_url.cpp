#include "gateway/config/redis_url.hpp"

#include <stdexcept>

#include "gateway/net/url.hpp"

namespace ramen {
namespace {

std::uint16_t redis_port_of(const Url& url) {
  return static_cast<std::uint16_t>(parse_unsigned(url.port).value_or(6379));
}

}  // namespace

bool has_redis_scheme(std::string_view text) {
  const std::string start = lower_case(text.substr(0, 7));
  return start.starts_with("redis:") || start.starts_with("rediss:");
}

bool is_redis_url(std::string_view text) {
  return has_redis_scheme(text) && text.substr(text.find(':')).starts_with("://");
}

const std::string& own_redis_url(const Settings& settings) {
  return is_redis_url(settings.store) ? settings.store : settings.tier_redis;
}

bool uses_redis_password_file(std::string_view url, const Settings& settings) {
  const auto parts = Url::parse(url);
  if (!parts || !parts->password.empty() || settings.redis_password.get().empty()) return false;
  const auto own = Url::parse(own_redis_url(settings));
  return !own ||
         (own->scheme == parts->scheme && own->host == parts->host && redis_port_of(*own) == redis_port_of(*parts));
}

redis::Server parse_redis_url(std::string_view url, const Settings& settings) {
  const auto parts = is_redis_url(url) ? Url::parse(url) : std::nullopt;
  const auto database = !parts || parts->path == "/" ? 0 : parse_unsigned(parts->path.substr(1));
  if (!parts || !database) {
    throw std::runtime_error(
        "a URL must be redis://[USER:PASSWORD@]HOST[:PORT][/DB], or rediss:// for TLS, with any @, / or # in the "
        "password written as %40, %2F or %23");
  }
  redis::Server server;
  server.seed.host = without_brackets(parts->host);
  server.seed.port = redis_port_of(*parts);
  server.user = parts->user;
  if (uses_redis_password_file(url, settings)) {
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

}  // namespace ramen
