#pragma once

#include <string>
#include <string_view>

#include "core/rate_limiter.hpp"
#include "gateway/net/host_port.hpp"

/// Settings' values, as people type them. Each parser throws `std::runtime_error` with what a good value is.
namespace ramen::values {

std::size_t parse_count(std::string_view text, std::size_t least, std::size_t most);
std::size_t parse_bytes(std::string_view text, std::size_t most);
Duration parse_time(std::string_view text, Duration least);
bool parse_switch(std::string_view text);
Rate parse_rate(std::string_view text);
HostPort parse_host_port(std::string_view text);

/// `HOST:PORT`, or for TLS `https://HOST:PORT`.
std::string parse_upstream(std::string_view text);
inline constexpr std::string_view tls_upstream_prefix = "https://";

/// As `normal_origin` gives it, or `*`.
std::string parse_origin(std::string_view text);

std::string show_bytes(std::size_t bytes);
std::string show_time(Duration time);

}  // namespace ramen::values
