#include "history.hpp"
#include "simulation/histories.hpp"

namespace ramen::test::simulation::cluster {
namespace {

TEST_CASE("simulation: several gateways on a shared store keep the same promises") {
  check_happened(run_histories(1000, run_history),
                 {"accept",       "retry",       "repeat left out", "write",     "gap overflow", "gap expired",
                  "gap reset",    "ack",         "stale connect",   "subscribe", "unsubscribe",  "report",
                  "forget",       "receipt",     "paged read",      "conflict",  "save fenced",  "failed before",
                  "failed after", "lost notice", "lost letter",     "cut line",  "pause",        "kill",
                  "failover",     "go back",     "flush",           "new run"});
}

}  // namespace
}  // namespace ramen::test::simulation::cluster
