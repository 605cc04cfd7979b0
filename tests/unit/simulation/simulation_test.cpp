#include <doctest/doctest.h>

#include <ostream>

#include "run.hpp"
#include "scratch_folder.hpp"

// RAMEN_TEST_RUNS runs, with the seeds from RAMEN_TEST_SEED on. A single run prints every step.

namespace ramen::test::simulation {
namespace {

constexpr std::uint64_t default_runs = 150;

TEST_CASE("simulation: what was accepted is delivered as promised, whatever fails and whenever") {
  const char* given = std::getenv("RAMEN_TEST_RUNS");
  const std::uint64_t runs = given ? std::stoull(given) : default_runs;
  Tally tally;
  for (std::uint64_t i = 0; i < runs; ++i) {
    const ScratchFolder folder;
    World world{Dice(seed() + i), tally, runs == 1};
    INFO("to see its steps: RAMEN_TEST_RUNS=1 RAMEN_TEST_SEED=", seed() + i);
    REQUIRE_NOTHROW(run(world, folder.path() / "ramen.db"));
  }
  for (const auto& [what, count] : tally) fmt::print("{:>9} {}\n", count, what);

  // A change to the odds must not leave the checks with nothing to check.
  if (runs < default_runs) return;
  for (const std::string_view what :
       {"accept", "handle", "gap", "waited", "number kept", "ack", "late ack", "lost ack", "cut", "takeover",
        "restart at 0", "foreign number", "subscribe", "unsubscribe", "time", "crash", "clean restart"}) {
    CHECK_MESSAGE(tally[what] > 0, "no run had: ", what);
  }
}

}  // namespace
}  // namespace ramen::test::simulation
