#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>

namespace ramen {

struct HostPort {
  std::string text() const {
    return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
  }
  bool is_any_address() const { return host == "0.0.0.0" || host == "::"; }
  bool operator==(const HostPort&) const = default;

  std::string host;  ///< An IPv6 address has no brackets here.
  std::uint16_t port = 0;
};

}  // namespace ramen
