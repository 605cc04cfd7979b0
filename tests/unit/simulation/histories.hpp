#pragma once

#include <doctest/doctest.h>
#include <unistd.h>

#include <csignal>
#include <functional>
#include <map>
#include <ostream>

#include "gateway/base/log.hpp"
#include "world.hpp"

// RAMEN_TEST_RUNS histories, with the seeds from RAMEN_TEST_SEED on. A single one prints every step.
namespace ramen::test::simulation {

using Counts = std::map<std::string_view, std::size_t>;

/// Says how to repeat the history under way, even if a failed assertion or a bad access ends the process.
class ReplayHint {
 public:
  ReplayHint() : on_abort_(std::signal(SIGABRT, print)), on_bad_access_(std::signal(SIGSEGV, print)) {}
  ~ReplayHint() {
    std::signal(SIGABRT, on_abort_);
    std::signal(SIGSEGV, on_bad_access_);
  }

  static inline std::string text;

 private:
  static void print(int signal) {
    [[maybe_unused]] const auto written = ::write(STDERR_FILENO, text.data(), text.size());
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }

  void (*on_abort_)(int);
  void (*on_bad_access_)(int);
};

/// Gives how often each thing happened, unless it was asked for fewer histories than `usual`.
inline std::optional<Counts> run_histories(std::uint64_t usual, const std::function<void(World&)>& run_one) {
  const char* given = std::getenv("RAMEN_TEST_RUNS");
  const std::uint64_t runs = given ? std::stoull(given) : usual;
  if (runs > 1) log::configure("off", false);
  Tally tally;
  const ReplayHint hint;
  for (std::uint64_t i = 0; i < runs; ++i) {
    ReplayHint::text = fmt::format("to see its steps: RAMEN_TEST_RUNS=1 RAMEN_TEST_SEED={}\n", seed() + i);
    INFO(ReplayHint::text);
    World world{Dice(seed() + i), tally, runs == 1};
    try {
      run_one(world);
    } catch (const BrokenPromise& broken) {
      FAIL("history ", i + 1, ": ", broken.what);
    }
  }
  Counts counts;
  for (const auto& [what, count] : tally) counts[what] += count;
  for (const auto& [what, count] : counts) fmt::print("{:>10} {}\n", count, what);
  return runs < usual ? std::nullopt : std::optional(counts);
}

/// A change to the odds must not leave the checks with nothing to check.
inline void check_happened(const std::optional<Counts>& counts, std::initializer_list<std::string_view> things) {
  for (const std::string_view what : things) CHECK_MESSAGE((!counts || counts->contains(what)), "none had: ", what);
}

}  // namespace ramen::test::simulation
