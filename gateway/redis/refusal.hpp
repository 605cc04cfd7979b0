#pragma once

#include <string_view>

#include "gateway/net/host_port.hpp"

namespace ramen::redis {

/// An error that Redis has answered with. Redis gives only text, and this is the one place that reads it.
struct Refusal {
  enum class Kind : std::uint8_t {
    moved,  ///< The slot is now at `target`.
    ask,    ///< The slot is on its way to `target`, which has this key.
    cluster_down,
    read_only,
    no_function,
    exists,  ///< What was to be created is there already.
    out_of_memory,
    unknown_command,
    too_many_clients,
    not_allowed,  ///< The user lacks a permission.
    rejected,     ///< The password or the command is wrong, so trying again will not help.
    other,
  };

  static Refusal parse(std::string_view text);

  Kind kind = Kind::other;
  HostPort target = {};
  std::uint64_t slot = 0;
};

}  // namespace ramen::redis
