#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/principal.hpp"

/// Keys and secrets, as typed and as saved. Each function throws `std::runtime_error`, which never quotes one.
namespace ramen {

inline constexpr std::size_t least_api_key_bytes = 16;
inline constexpr std::size_t least_jwt_secret_bytes = 32;

struct ApiKey {
  std::string text;
  Scopes scopes;
};

/// The one rule on what a key or secret may hold.
std::string parse_secret(std::string_view text, std::size_t least_bytes = 1);

/// A key, and then any scopes.
ApiKey parse_api_key(std::string_view text);

// A file may have comments and blank lines.
std::string read_secret_file(const std::string& path, std::size_t least_bytes = 1);
std::vector<ApiKey> read_api_key_file(const std::string& path);

}  // namespace ramen
