#include "histories.hpp"
#include "memory_disk.hpp"
#include "run.hpp"
#include "sqlite_disk.hpp"

namespace ramen::test::simulation {
namespace {

void on_memory(World& world) {
  MemoryDisk disk(world);
  run(world, disk);
}

void on_sqlite(World& world) {
  SqliteDisk disk;
  run(world, disk);
}

TEST_CASE("simulation: what was accepted is delivered as promised, whatever fails and whenever") {
  const auto counts = run_histories(2000, on_memory);
  check_happened(counts, {"kept", "withdraw", "withdraw once", "send withdrawn", "stored ack", "unacked", "send topics",
                          "token", "renew", "take back", "erase", "look up topic", "fate acked", "fate expired",
                          "fate replaced", "fate dropped", "fate withdrawn"});
  check_happened(counts, {"gain", "gain held", "replay", "replay held", "replay overflow", "replay expired", "from id",
                          "race gain", "list retained", "send volatile"});
  check_happened(counts,
                 {"accept",      "handle",    "gap overflow",  "gap expired",  "gap reset",      "claim",
                  "number kept", "overtaken", "ack",           "late ack",     "lost ack",       "offline ack",
                  "refused ack", "cut",       "takeover",      "restart at 0", "foreign number", "foreign epoch",
                  "hello",       "subscribe", "unsubscribe",   "report",       "forget",         "receipt",
                  "read",        "damage",    "failed commit", "crash",        "clean restart",  "go back"});
}

TEST_CASE("simulation: the same holds on SQLite") {
  check_happened(run_histories(100, on_sqlite),
                 {"handle", "crash", "clean restart", "send withdrawn", "unacked", "fate acked", "gain", "replay"});
}

}  // namespace
}  // namespace ramen::test::simulation
