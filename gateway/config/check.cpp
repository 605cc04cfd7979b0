#include <fmt/core.h>

#include <algorithm>

#include "core/topic.hpp"
#include "gateway/config/load.hpp"
#include "gateway/config/redis_url.hpp"
#include "gateway/net/listener.hpp"
#include "gateway/net/url.hpp"

namespace ramen {
namespace {

/// Puts the flag before what `check` throws.
template <class Check>
void check_flag(std::string_view flag, Check check) {
  try {
    check();
  } catch (const std::exception& error) {
    throw UsageError(fmt::format("--{}: {}", flag, error.what()));
  }
}

void check_http_url(std::string_view flag, const std::string& text) {
  const auto url = Url::parse(text);
  if (url && (url->scheme == "http" || url->scheme == "https")) return;
  throw UsageError(fmt::format("--{} must be an http or https URL", flag));
}

void check_exposure(std::string_view flag, const HostPort& address, const Settings& settings) {
  if (!settings.open_mode() || settings.insecure || listening_address(address.host).is_loopback()) return;
  throw UsageError(fmt::format(
      "--{} {} is beyond loopback, and with no key anyone could act as any user; set --api-key, or pass --insecure",
      flag, address.text()));
}

void check_access(const Settings& settings) {
  if (settings.tls_cert.empty() != settings.tls_key.empty()) throw UsageError("--tls-cert and --tls-key go together");
  if (!settings.jwks_url.empty()) {
    check_http_url("jwks-url", settings.jwks_url);
    if (settings.token_rules.audience.empty()) {
      throw UsageError(
          "--jwks-url needs --jwt-audience, or the provider's tokens for other apps would get in; "
          "give '*' if it serves only yours");
    }
  }
  const bool takes_tokens =
      !settings.jwt_secrets.empty() || !settings.jwt_public_keys.empty() || !settings.jwks_url.empty();
  if (!settings.open_mode() && !takes_tokens &&
      std::ranges::all_of(settings.api_keys, [](const auto& keys) { return keys.get().empty(); })) {
    throw UsageError("--api-key-file holds only comments, and there is no other key, so no one could get in");
  }
}

void check_redis(const Settings& settings) {
  if (settings.redis_cert.empty() != settings.redis_key.empty())
    throw UsageError("--redis-cert and --redis-key go together");
  // A mistyped URL would otherwise become a file's name, and be printed with its password.
  const bool has_port =
      HostPort::parse(std::string_view(settings.store).substr(0, settings.store.find('/'))).has_value();
  if (has_port || settings.store.find("://") != std::string::npos || has_redis_scheme(settings.store)) {
    check_flag("store", [&] { parse_redis_url(settings.store, settings); });
  }
  const auto own = Url::parse(own_redis_url(settings));
  if (own && !own->password.empty() && !settings.redis_password.get().empty()) {
    throw UsageError("give Redis's password in its URL or in --redis-password-file, not both");
  }
}

void check_regions(const Settings& settings) {
  for (const auto& url : settings.replicate_to) {
    check_http_url("replicate-to", url);
    if (url.find_first_of("?#") != url.npos) throw UsageError("--replicate-to can have no query or fragment");
  }
}

void check_relaying(const Settings& settings) {
  if (!settings.tier_address.empty() && settings.tier.empty()) throw UsageError("--tier-address needs --tier");
  if (!settings.upstream_topics.empty() && !settings.is_relay()) {
    throw UsageError("--upstream-topic needs --upstream or --upstream-tier");
  }
  for (const auto& topic : settings.upstream_topics) {
    check_flag("upstream-topic", [&] { check_subscription(topic, settings.limits); });
  }
  if (!settings.tier.empty() && !settings.grpc_listen) throw UsageError("--tier needs --grpc-listen");
  if (!settings.tier_redis.empty()) {
    check_flag("tier-redis", [&] { parse_redis_url(settings.tier_redis, settings); });
  } else if (!(settings.tier.empty() && settings.upstream_tier.empty()) && !is_redis_url(settings.store)) {
    throw UsageError("tiers are kept in Redis: give --tier-redis");
  }
}

}  // namespace

void check_settings(const Settings& settings) {
  check_access(settings);
  if (!settings.http_proxy.empty()) check_http_url("http-proxy", settings.http_proxy);
  for (const auto& topic : settings.presence)
    check_flag("presence", [&] { check_subscription(topic, settings.limits); });
  check_regions(settings);
  check_redis(settings);
  check_relaying(settings);
  check_exposure("listen", settings.listen, settings);
  if (settings.grpc_listen) check_exposure("grpc-listen", *settings.grpc_listen, settings);
}

}  // namespace ramen
