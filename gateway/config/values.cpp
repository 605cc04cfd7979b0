#include "gateway/config/values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "core/text.hpp"
#include "gateway/config/bad_value.hpp"
#include "gateway/net/url.hpp"

namespace ramen {

namespace values {
namespace {

[[noreturn]] void refuse(std::string_view text, std::string_view wanted) {
  throw BadValue(fmt::format("is {}; it must be {}", excerpt(text), wanted));
}

}  // namespace

std::size_t parse_count(std::string_view text, std::size_t least, std::size_t most) {
  const auto count = parse_unsigned(trimmed(text));
  if (!count || *count < least || *count > most) refuse(text, fmt::format("a whole number from {} to {}", least, most));
  return *count;
}

std::size_t parse_bytes(std::string_view text, std::size_t most) {
  const std::string value = lower_case(trimmed(text));
  const auto digits = std::min(value.find_first_not_of("0123456789"), value.size());
  const auto number = parse_unsigned(std::string_view(value).substr(0, digits));
  std::string_view unit = trimmed(std::string_view(value).substr(digits));
  std::size_t scale = 1;
  if (const auto power = unit.empty() ? unit.npos : std::string_view("kmg").find(unit[0]); power != unit.npos) {
    scale <<= 10 * (power + 1);
    unit.remove_prefix(unit.substr(1).starts_with('i') ? 2 : 1);
  }
  if (!number || *number == 0 || *number > most / scale || !(unit.empty() || unit == "b")) {
    refuse(text, fmt::format("a size such as 4096, 64KiB or 8MiB, up to {}", show_bytes(most)));
  }
  return *number * scale;
}

Duration parse_time(std::string_view text, Duration least) {
  const auto time = parse_duration(text);
  if (!time || *time < least || *time > std::chrono::days(3650)) {
    refuse(text, fmt::format("a time such as 500ms, 30s, 5m or 7d, from {} to 3650d", show_time(least)));
  }
  return *time;
}

bool parse_switch(std::string_view text) {
  const std::string value = lower_case(trimmed(text));
  if (value == "true" || value == "1" || value == "yes" || value == "on") return true;
  if (value == "false" || value == "0" || value == "no" || value == "off") return false;
  refuse(text, "true or false");
}

Rate parse_rate(std::string_view text) {
  const std::string value = lower_case(trimmed(text));
  if (value == "off" || value == "0") return {};
  const auto parts = split(value, '/');
  const auto count = parse_unsigned(trimmed(parts.front()));
  const std::string unit(parts.size() == 2 ? trimmed(parts[1]) : "s");
  const auto period = parse_duration(unit.find_first_of("0123456789") == 0 ? unit : "1" + unit);
  if (parts.size() > 2 || !count || *count == 0 || *count > 1'000'000'000 || !period || period->count() <= 0 ||
      *period > std::chrono::days(1)) {
    refuse(text, "a rate such as 20/s, 5/10s or 120/m, or off");
  }
  return {*count, *period};
}

HostPort parse_host_port(std::string_view text) {
  const auto address = HostPort::parse(trimmed(text));
  if (!address || address->host.find('/') != std::string::npos) refuse(text, "HOST:PORT, such as 127.0.0.1:8080");
  return {address->host.empty() ? "0.0.0.0" : lower_case(address->host), address->port};
}

std::string parse_upstream(std::string_view text) {
  const std::string given = lower_case(trimmed(text));
  const auto url = Url::parse(given.find("://") == std::string::npos ? "http://" + given : given);
  if (!url || url->port.empty() || url->port == "0" || url->path != "/" || !url->user.empty() ||
      (url->scheme != "http" && url->scheme != "https")) {
    throw BadValue("is not HOST:PORT or https://HOST:PORT");
  }
  return fmt::format("{}{}:{}", url->scheme == "https" ? tls_upstream_prefix : "", url->host, url->port);
}

std::string parse_origin(std::string_view text) {
  if (trimmed(text) == "*") return "*";
  const auto origin = normal_origin(trimmed(text));
  if (!origin || origin->find('*') != std::string::npos)
    refuse(text, "one origin, such as https://app.example.com, capacitor://localhost, file:// or null; or *");
  return *origin;
}

std::string show_bytes(std::size_t bytes) {
  std::size_t unit = 0;
  for (; unit < 3 && bytes % kib == 0; ++unit) bytes /= kib;
  return fmt::format("{}{}", bytes, std::array{"", "KiB", "MiB", "GiB"}[unit]);
}

std::string show_time(Duration time) {
  using namespace std::chrono;
  for (const auto& [unit, name] :
       {std::pair<Duration, const char*>{days(1), "d"}, {minutes(1), "m"}, {seconds(1), "s"}}) {
    if (time >= unit && time % unit == Duration::zero()) return fmt::format("{}{}", time / unit, name);
  }
  return fmt::format("{}ms", time / milliseconds(1));
}

}  // namespace values
}  // namespace ramen
