#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/principal.hpp"
#include "protocol/token_key.hpp"

namespace ramen {

/// What a token must say. An empty text asks nothing.
struct TokenRules {
  bool checks_audience() const { return !audience.empty() && audience != "*"; }

  std::string issuer;
  std::string audience;
  std::string topics_claim = "topics";  ///< A claim's name, or else a path of names joined by dots.
};

/// Checks a JWT. Throws a 401 that says which check failed.
Principal verify_token(std::string_view token, std::span<const TokenKey> keys, const TokenRules& rules,
                       const Limits& limits, Time now);

/// An HS256 token for a client.
std::string mint_token(const Principal& client, std::string_view secret, const TokenRules& rules, Time now);

}  // namespace ramen
