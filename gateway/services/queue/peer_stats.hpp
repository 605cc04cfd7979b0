#pragma once

#include <cstdint>
#include <string>

namespace ramen {

/// How it goes with an upstream or a region.
struct PeerStats {
  std::string name;
  bool is_up = false;
  std::uint64_t messages = 0;
  std::uint64_t losses = 0;  ///< Times that one or more messages were given up.
};

}  // namespace ramen
