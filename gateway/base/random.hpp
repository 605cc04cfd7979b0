#pragma once

#include "core/message_id.hpp"

namespace ramen {

inline std::uint64_t random_seed() {
  std::random_device device;
  return std::uint64_t{device()} << 32U | device();
}

/// For jitter and the like, never for secrets.
inline std::uint64_t random_number() {
  thread_local std::mt19937_64 generator(random_seed());
  return generator();
}

/// The calling thread's source of message ids, which rise within that thread.
inline IdSource& message_ids() {
  thread_local IdSource source(random_seed());
  return source;
}

}  // namespace ramen
