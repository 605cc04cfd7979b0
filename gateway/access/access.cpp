#include "gateway/access/access.hpp"

#include <algorithm>

#include "gateway/base/clock.hpp"
#include "gateway/config/load.hpp"

namespace ramen {
namespace {

std::string_view bearer_or_token(const Credentials& credentials) {
  constexpr std::string_view scheme = "Bearer ";
  const auto header = credentials.authorization.value_or("");
  if (equal_ignoring_case(header.substr(0, scheme.size()), scheme)) return trimmed(header.substr(scheme.size()));
  if (credentials.token) return trimmed(*credentials.token);
  throw Error(Status::unauthorized, "missing_credential",
              "{}; send Authorization: Bearer with an API key or a token, X-API-Key, or token=",
              header.empty() ? "there is no credential" : "Authorization is not of the Bearer scheme");
}

}  // namespace

Access::Access(const Settings& settings, Revocations& revocations)
    : settings_(settings), key_ring_(settings), revocations_(revocations) {
  reload();
}

void Access::reload() {
  key_ring_.reload();
  ApiKeys keys;
  for (const auto& source : settings_.api_keys) {
    for (const ApiKey& key : source.get()) {
      const auto entry = keys.emplace(sha256(key.text), ApiKeyRights{fingerprint_of(key.text), key.scopes}).first;
      if (entry->second.scopes != key.scopes) throw UsageError("an API key is given twice, with different scopes");
    }
  }
  api_keys_.set(std::make_shared<const ApiKeys>(std::move(keys)));
  ++reloads_;
}

Principal Access::authenticate(const Credentials& credentials) const {
  const Time now = time_now();
  Principal principal = identify(credentials, now);
  principal.admitted_at = now;
  if (principal.role != Principal::Role::client) return principal;
  // Asked first, since what makes it current has been added by then.
  const bool is_current = revocations_.is_current(now);
  if (revocations_.refuses(principal.token)) {
    throw Error(Status::unauthorized, "token_revoked",
                "the token has been revoked, by its jti or with all of its user's; a new one needs a later iat");
  }
  if (!is_current)
    throw Error(Cause::revocations_unknown,
                "the store does not answer, so it is not known whether the token has been revoked");
  return principal;
}

Principal Access::identify(const Credentials& credentials, Time now) const {
  if (settings_.open_mode()) return {};
  const auto credential = credentials.api_key ? *credentials.api_key : bearer_or_token(credentials);
  const auto api_keys = api_keys_.get();
  if (const auto found = api_keys->find(sha256(credential)); found != api_keys->end()) {
    Principal backend;
    backend.role = Principal::Role::backend;
    backend.key = found->second.fingerprint;
    backend.scopes = found->second.scopes;
    return backend;
  }
  if (credentials.api_key) throw Error(Status::unauthorized, "invalid_api_key", "X-API-Key is not a known API key");
  try {
    return verify_token(credential, *key_ring_.keys(), settings_.token_rules, settings_.limits, now);
  } catch (const Error& error) {
    if (error.cause != Cause::unknown_key || !key_ring_.is_incomplete()) throw;
    throw Error(Cause::keys_unavailable, "the keys at --jwks-url could not be fetched yet");
  }
}

bool Access::refresh(const Error& error, std::function<void()> then) {
  return error.cause == Cause::revocations_unknown ? revocations_.after_next_check(std::move(then))
                                                   : key_ring_.refresh(std::move(then));
}

bool Access::wants_refresh(const Error& error) const {
  if (error.cause == Cause::revocations_unknown) return true;
  return !settings_.jwks_url.empty() && (error.cause == Cause::unknown_key || error.cause == Cause::keys_unavailable);
}

std::optional<CloseReason> Access::ending_of(const KeyUse& use) const {
  if (use.role == Principal::Role::anyone) return std::nullopt;
  if (use.role == Principal::Role::client) {
    const auto keys = key_ring_.keys();
    // The user is still welcome, with a token from a present key.
    if (std::ranges::find(*keys, use.key, &TokenKey::fingerprint) == keys->end()) return CloseReason::token_expired;
    return std::nullopt;
  }
  const auto keys = api_keys_.get();
  const bool still_may = std::ranges::any_of(*keys, [&use](const auto& key) {
    return key.second.fingerprint == use.key && key.second.scopes[static_cast<std::size_t>(use.scope)];
  });
  return still_may ? std::nullopt : std::optional(CloseReason::revoked);
}

}  // namespace ramen
