#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ramen {

/// An absolute URL with a host. The parts are decoded; the scheme and host are in lower case.
struct Url {
  static std::optional<Url> parse(std::string_view text);

  /// As a browser sends it.
  std::string origin() const;

  std::string scheme;
  std::string user;
  std::string password;
  std::string host;  ///< An IPv6 address has its brackets.
  std::string port;
  std::string path;  ///< At least `/`.
};

/// An origin as a browser or a packaged app sends it: in lower case, with no default port and no trailing slash.
/// Nothing if `text` is no origin.
std::optional<std::string> normal_origin(std::string_view text);

/// Nothing if a `%` is not followed by two hex digits.
std::optional<std::string> percent_decode(std::string_view text, bool plus_is_space);

/// Leaves only letters, digits, `-._~` and the characters in `kept`, which cannot hold `%`.
std::string percent_encode(std::string_view text, const char* kept = "");

}  // namespace ramen
