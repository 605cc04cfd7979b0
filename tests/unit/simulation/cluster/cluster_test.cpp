#include "history.hpp"
#include "simulation/histories.hpp"

namespace ramen::test::simulation::cluster {
namespace {

TEST_CASE("simulation: several gateways on a shared store keep the same promises") {
  const auto counts = run_histories(1000, run_history);
  check_happened(counts,
                 {"accept",       "retry",       "repeat left out", "write",     "gap overflow", "gap expired",
                  "gap reset",    "ack",         "stale connect",   "subscribe", "unsubscribe",  "report",
                  "forget",       "receipt",     "paged read",      "conflict",  "save fenced",  "failed before",
                  "failed after", "lost notice", "lost letter",     "cut line",  "pause",        "kill",
                  "failover",     "go back",     "flush",           "new run"});
  check_happened(counts, {"kept", "sure ack", "withdraw", "write withdrawn", "withdrawal owed", "unacked", "grant",
                          "take back", "new topics", "erase", "revoked", "user's fate", "topic's fate"});
  check_happened(counts, {"gained", "gained again", "gain owed", "racing gain owed", "replay after", "replay owed"});
}

}  // namespace
}  // namespace ramen::test::simulation::cluster
