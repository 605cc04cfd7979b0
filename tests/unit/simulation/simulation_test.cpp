#include <doctest/doctest.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <ostream>

#include "gateway/base/log.hpp"
#include "memory_disk.hpp"
#include "run.hpp"
#include "sqlite_disk.hpp"

// RAMEN_TEST_RUNS histories, with the seeds from RAMEN_TEST_SEED on. A single one prints every step.

namespace ramen::test::simulation {
namespace {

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
template <class MakeDisk>
std::optional<Counts> run_histories(std::uint64_t usual, MakeDisk make_disk) {
  const char* given = std::getenv("RAMEN_TEST_RUNS");
  const std::uint64_t runs = given ? std::stoull(given) : usual;
  if (runs > 1) log::configure("off", false);
  Tally tally;
  const ReplayHint hint;
  for (std::uint64_t i = 0; i < runs; ++i) {
    ReplayHint::text = fmt::format("to see its steps: RAMEN_TEST_RUNS=1 RAMEN_TEST_SEED={}\n", seed() + i);
    INFO(ReplayHint::text);
    World world{Dice(seed() + i), tally, runs == 1};
    auto disk = make_disk(world);
    try {
      run(world, disk);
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
void check_happened(const std::optional<Counts>& counts, std::initializer_list<std::string_view> things) {
  for (const std::string_view what : things) CHECK_MESSAGE((!counts || counts->contains(what)), "none had: ", what);
}

TEST_CASE("simulation: what was accepted is delivered as promised, whatever fails and whenever") {
  check_happened(run_histories(3000, [](World& world) { return MemoryDisk(world); }),
                 {"accept",      "handle",    "gap overflow",  "gap expired",  "gap reset",      "claim",
                  "number kept", "overtaken", "ack",           "late ack",     "lost ack",       "offline ack",
                  "refused ack", "cut",       "takeover",      "restart at 0", "foreign number", "foreign epoch",
                  "hello",       "subscribe", "unsubscribe",   "report",       "forget",         "receipt",
                  "read",        "damage",    "failed commit", "crash",        "clean restart",  "go back"});
}

TEST_CASE("simulation: the same holds on SQLite") {
  check_happened(run_histories(100, [](World&) { return SqliteDisk(); }), {"handle", "crash", "clean restart"});
}

}  // namespace
}  // namespace ramen::test::simulation
