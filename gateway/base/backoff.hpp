#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "gateway/base/random.hpp"

namespace ramen {

/// The wait after so many failures in a row: it doubles from 0.2 s to 5 s, less up to half at random.
inline std::chrono::milliseconds backoff(unsigned failures) {
  const auto most = std::min<std::uint64_t>(std::uint64_t{100} << std::min(failures, 6U), 5000);
  return std::chrono::milliseconds(most - random_number() % (most / 2));
}

}  // namespace ramen
