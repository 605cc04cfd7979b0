#pragma once

namespace ramen {

/// Starts to bring memory into the cache. Any address will do, null too.
inline void prefetch(const void* address) {
  __builtin_prefetch(address);
  // Without this, g++ removes calls to a function that only prefetches.
  asm volatile("");
}

}  // namespace ramen
