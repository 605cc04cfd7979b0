#pragma once

#include <fmt/core.h>

#include <string>
#include <unordered_map>

#include "dice.hpp"
#include "messages.hpp"

namespace ramen::test::simulation {

/// Orders all that happens in a history, which `Time` does not: the clock stands still for most steps.
using Moment = std::uint64_t;

/// How often each kind of thing has happened. A literal's address is quicker to look up than its text.
using Tally = std::unordered_map<const char*, std::size_t>;

/// What all parts of one history share.
struct World {
  Moment moment() { return ++last_moment; }

  /// Counts something that happened, and prints it if the history is traced. `what` must be a literal.
  template <class... Args>
  void note(const char* what, fmt::format_string<Args...> detail, Args&&... args) {
    ++tally[what];
    if (traced) fmt::print(stderr, "{}: {}\n", what, fmt::format(detail, std::forward<Args>(args)...));
  }

  Dice dice;
  Tally& tally;
  bool traced = false;
  Time now = start;
  Moment last_moment = 0;
};

/// It is no `std::exception`, because the gateway catches those that its callbacks throw.
struct BrokenPromise {
  std::string what;
};

/// Ends the history unless a promise holds.
template <class... Args>
void require(bool holds, fmt::format_string<Args...> otherwise, Args&&... args) {
  if (holds) return;
  std::string what = fmt::format(otherwise, std::forward<Args>(args)...);
  // A gateway in this state may not survive being destroyed.
  fmt::print(stderr, "broken promise: {}\n", what);
  throw BrokenPromise{std::move(what)};
}

}  // namespace ramen::test::simulation
