#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <cstdint>
#include <optional>
#include <string>

#include "core/error.hpp"
#include "core/text.hpp"
#include "core/topic.hpp"

namespace ramen {

/// A kind of thing that an API key may do.
enum class Scope : std::uint8_t { publish, users, inspect, metrics };
inline constexpr std::array<std::string_view, 4> scope_names{"publish", "users", "inspect", "metrics"};

using Scopes = std::bitset<scope_names.size()>;
inline constexpr Scopes all_scopes(~0ULL);

/// The 403 for a topic that neither a token's `topics` nor a grant covers.
inline Error topic_forbidden(std::string_view topic, const TopicSet& topics) {
  const bool has_pattern = std::ranges::any_of(topics.list(), looks_like_pattern);
  return {Status::forbidden, "topic_forbidden", "the token's topics claim does not cover the topic {}{}",
          excerpt(topic), has_pattern ? "; there are no wildcards, and a topic covers all beneath it" : ""};
}

/// What a revocation can name a token by. The numbers are fingerprints.
struct TokenIdentity {
  std::uint64_t user = 0;
  std::uint64_t id = 0;  ///< 0 if it has no `jti`.
  Time issued_at = {};   ///< The epoch, if it has no `iat`.
};

/// Who is asking, and what they may do. Each `require` throws a 403.
struct Principal {
  enum class Role : std::uint8_t {
    anyone,   ///< In open mode.
    backend,  ///< Has an API key.
    client,   ///< Has a token.
  };

  void require_backend() const {
    if (role == Role::client)
      throw Error(Status::forbidden, "api_key_required", "this needs an API key; a client's token does not reach it");
  }

  /// For what only a backend may do.
  void require(Scope scope) const {
    require_backend();
    const auto index = static_cast<std::size_t>(scope);
    if (!scopes[index])
      throw Error(Status::forbidden, "scope_required", "this needs an API key with the scope {}", scope_names[index]);
  }

  /// For what a client does as itself, and a backend in a user's name.
  void require_user() const {
    if (role != Role::client) require(Scope::users);
  }

  /// For a stream's new credential.
  void require_token() const {
    if (role == Role::backend)
      throw Error(Status::forbidden, "token_required",
                  "a stream can be renewed only with a client's token, and not with an API key");
  }

  /// Without a grant.
  bool may_read(std::string_view topic) const { return !topics || topics->allows(topic); }

  void require_device(std::string_view wanted_device, std::string_view wanted_app) const {
    const auto require_same = [](std::string_view claim, std::string_view bound, std::string_view wanted) {
      if (bound.empty() || bound == wanted) return;
      throw Error(Status::forbidden, "device_forbidden", "the token's {} claim is {}, and so it cannot be used for {}",
                  claim, excerpt(bound), excerpt(wanted));
    };
    require_same("device", device, wanted_device);
    require_same("app", app, wanted_app);
  }

  Role role = Role::anyone;
  std::string user;  ///< From a client's token. Others name their user themselves.
  std::string display_name;
  std::optional<TopicSet> topics;  ///< What it may subscribe at or below; none is everything.
  Time expires_at = never;
  std::uint64_t key = 0;  ///< The fingerprint of its API key, or of the key that signed its token.
  Scopes scopes = all_scopes;
  TokenIdentity token = {};
  std::string device = {};  ///< With `app`, what its token is bound to. An empty one stands for any.
  std::string app = {};
  Time admitted_at = {};
  TopicSet publish = {};  ///< What its token may publish at or below.
};

/// What a stream keeps of its principal, to find out later whether it may go on.
struct KeyUse {
  std::uint64_t key = 0;
  Principal::Role role = Principal::Role::anyone;
  Scope scope = Scope::users;
};

}  // namespace ramen
