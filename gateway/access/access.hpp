#pragma once

#include <optional>
#include <string_view>

#include "core/delivery.hpp"
#include "core/revocations.hpp"
#include "gateway/access/key_ring.hpp"

namespace ramen {

/// What a request showed, on any transport.
struct Credentials {
  std::optional<std::string_view> authorization;
  std::optional<std::string_view> api_key;
  std::optional<std::string_view> token;
};

/// Knows the API keys and the keys of tokens, and so who is asking. Any thread may call it.
class Access {
 public:
  /// Throws `UsageError` if a key is given twice with different scopes.
  Access(const Settings& settings, Revocations& revocations);

  /// Takes up what the settings' files hold now. Throws as the constructor does, and then the API keys stay.
  void reload();

  /// Throws a 401; or a 503, if the keys that might verify a token have yet to be fetched, or it may have been revoked
  /// unheard.
  Principal authenticate(const Credentials& credentials) const;

  /// Whether fetching the keys or the revocations again might turn `error` into success.
  bool wants_refresh(const Error& error) const;

  /// Calls `then`, on any thread, once that has been tried. False, with no call, if it is not worth waiting for.
  bool refresh(const Error& error, std::function<void()> then);

  const Revocations& revocations() const { return revocations_; }

  /// Rises whenever a key may have gone. It is never 0.
  std::uint64_t generation() const { return reloads_ + key_ring_.removals(); }

  /// Why a stream must end, if its key has gone or has lost the scope.
  std::optional<CloseReason> ending_of(const KeyUse& use) const;

  KeyRing& key_ring() { return key_ring_; }
  const KeyRing& key_ring() const { return key_ring_; }

 private:
  Principal identify(const Credentials& credentials, Time now) const;

  struct ApiKeyRights {
    std::uint64_t fingerprint;
    Scopes scopes;
  };

  /// By the key's SHA-256, so that the time of a lookup tells nothing of any key.
  using ApiKeys = TextMap<ApiKeyRights>;

  const Settings& settings_;
  KeyRing key_ring_;
  Revocations& revocations_;
  Reloadable<std::shared_ptr<const ApiKeys>> api_keys_;
  std::atomic<std::uint64_t> reloads_ = 0;
};

}  // namespace ramen
