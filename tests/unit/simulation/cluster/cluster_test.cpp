#include "history.hpp"
#include "simulation/histories.hpp"

namespace ramen::test::simulation::cluster {
namespace {

TEST_CASE("simulation: several gateways on a shared store keep the same promises") {
  check_happened(run_histories(1000, run_history), {"accept",
                                                    "retry",
                                                    "repeat left out",
                                                    "write",
                                                    "gap overflow",
                                                    "gap expired",
                                                    "gap reset",
                                                    "ack",
                                                    "stale connect",
                                                    "subscribe",
                                                    "unsubscribe",
                                                    "report",
                                                    "forget",
                                                    "receipt",
                                                    "paged read",
                                                    "conflict",
                                                    "save fenced",
                                                    "failed before",
                                                    "failed after",
                                                    "lost notice",
                                                    "lost letter",
                                                    "cut line",
                                                    "pause",
                                                    "kill",
                                                    "failover",
                                                    "go back",
                                                    "flush",
                                                    "new run",
                                                    "kept",
                                                    "sure ack",
                                                    "withdraw",
                                                    "write withdrawn",
                                                    "withdrawal owed",
                                                    "unacked",
                                                    "grant",
                                                    "take back",
                                                    "new topics",
                                                    "erase",
                                                    "revoked",
                                                    "user's fate",
                                                    "topic's fate"});
}

TEST_CASE("simulation: a change of topics that a device's last save has made is not made again") {
  // The same rare history for as long as the odds stay as they are.
  Tally tally;
  World world{Dice(210408), tally, false};
  CHECK_NOTHROW(run_history(world));
}

}  // namespace
}  // namespace ramen::test::simulation::cluster
