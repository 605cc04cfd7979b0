#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>

#include "core/text.hpp"

namespace ramen {

/// An IPv6 address has brackets in a URL, and before a port.
inline std::string_view without_brackets(std::string_view host) {
  return host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
}

struct HostPort {
  /// Reads `HOST:PORT`, where the host may be empty, or an IPv6 address with or without brackets.
  static std::optional<HostPort> parse(std::string_view text) {
    const auto colon = text.rfind(':');
    const auto number = colon == text.npos ? std::nullopt : parse_unsigned(text.substr(colon + 1));
    if (!number || *number > 65535) return std::nullopt;
    return HostPort{std::string(without_brackets(text.substr(0, colon))), static_cast<std::uint16_t>(*number)};
  }

  std::string text() const {
    return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
  }
  bool is_any_address() const { return host == "0.0.0.0" || host == "::"; }

  std::string host;  ///< An IPv6 address has no brackets here.
  std::uint16_t port = 0;
};

}  // namespace ramen
