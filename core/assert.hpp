#pragma once

#include <cstdio>
#include <cstdlib>

namespace ramen {

[[noreturn, gnu::cold]] inline void fail_assertion(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "ramen-gateway: bug at %s:%d: expected %s\n", file, line, condition);
  std::abort();
}

}  // namespace ramen

/// For what holds whatever clients send, so that a failure is a bug. It is checked in every build, so it must be
/// cheap. A failure ends the process: a restart loses nothing that was accepted, and going on might.
#define RAMEN_ASSERT(condition) ((condition) ? void() : ::ramen::fail_assertion(#condition, __FILE_NAME__, __LINE__))
