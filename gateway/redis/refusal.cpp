#include "gateway/redis/refusal.hpp"

#include <algorithm>
#include <array>

#include "core/text.hpp"

namespace ramen::redis {

Refusal Refusal::parse(std::string_view text) {
  // The first that matches counts.
  constexpr std::array<std::pair<std::string_view, Kind>, 13> by_start{{
      {"CLUSTERDOWN", Kind::cluster_down},
      {"READONLY", Kind::read_only},
      {"BUSYGROUP", Kind::exists},
      {"OOM", Kind::out_of_memory},
      {"ERR Function not found", Kind::no_function},
      {"ERR unknown command", Kind::unknown_command},
      {"ERR max number of clients", Kind::too_many_clients},
      {"ERR The user executing the script", Kind::not_allowed},
      {"ERR ACL failure", Kind::not_allowed},
      {"ERR", Kind::rejected},
      {"WRONGPASS", Kind::rejected},
      {"NOAUTH", Kind::rejected},
      {"NOPERM", Kind::not_allowed},
  }};
  if (const auto words = split(text, ' '); words.size() == 3 && (words[0] == "MOVED" || words[0] == "ASK")) {
    if (const auto target = HostPort::parse(words[2]))
      return {words[0] == "ASK" ? Kind::ask : Kind::moved, *target, parse_unsigned(words[1]).value_or(0)};
  }
  if (text.starts_with("ERR Library") && text.ends_with("already exists")) return {Kind::exists};
  const auto* found = std::ranges::find_if(by_start, [text](const auto& each) { return text.starts_with(each.first); });
  return {found == by_start.end() ? Kind::other : found->second};
}

}  // namespace ramen::redis
