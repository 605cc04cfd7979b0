#include <doctest/doctest.h>

#include <tuple>

#include "gateway/redis/routing.hpp"

namespace ramen::test {
namespace {

using namespace std::chrono_literals;
using redis::Refusal;
using redis::Routing;
using Next = Routing::Decision::Action;

/// Two primaries, of which the first has a replica, as the seed has just told.
struct Cluster {
  Cluster() {
    routing.on_cluster(*routing.start_lookup(start),
                       {{0, 8191, {{"a", 1}, {"replica", 3}}}, {8192, 16383, {{"b", 2}}}});
  }

  std::string name_of(std::optional<Routing::NodeId> node) const {
    return node ? routing.address_of(*node).text() : "none";
  }
  std::string primary_of(redis::Slot slot) const { return name_of(routing.primary_of(slot)); }

  Routing::Decision refuse(std::string_view text, int redirections = 0) {
    return routing.on_refusal(*routing.primary_of(5), 5, Refusal::parse(text), redirections);
  }

  bool looks_up_soon() { return routing.start_lookup_if_due(start + 200ms).has_value(); }

  Instant start = Instant() + 1h;
  Routing routing{{"seed", 6379}};
};

TEST_CASE_FIXTURE(Cluster, "Redis routing: each slot goes to the primary of its range") {
  CHECK(primary_of(0) == "a:1");
  CHECK(primary_of(8191) == "a:1");
  CHECK(primary_of(8192) == "b:2");
  CHECK(primary_of(16383) == "b:2");
  CHECK(routing.primary_count() == 2);
  CHECK(routing.slot_of_each_primary() == std::vector<redis::Slot>{0, 8192});
  CHECK_FALSE(looks_up_soon());
  CHECK(routing.start_lookup_if_due(start + 5s));
}

TEST_CASE_FIXTURE(Cluster, "Redis routing: MOVED moves the one slot for good, and has the rest looked up") {
  const auto decision = refuse("MOVED 5 c:4");
  CHECK(decision.action == Next::resend);
  CHECK(name_of(decision.node) == "c:4");
  CHECK(primary_of(5) == "c:4");
  CHECK(primary_of(6) == "a:1");
  CHECK(looks_up_soon());
}

TEST_CASE_FIXTURE(Cluster, "Redis routing: ASK redirects one command, and leaves the slot") {
  const auto decision = refuse("ASK 5 b:2");
  CHECK(decision.action == Next::resend_asking);
  CHECK(decision.node == routing.primary_of(9000));
  CHECK(primary_of(5) == "a:1");
  CHECK_FALSE(looks_up_soon());
}

TEST_CASE_FIXTURE(Cluster, "Redis routing: a redirection with no host stays on the same one, and IPv6 is read") {
  CHECK(name_of(refuse("ASK 5 :7").node) == "a:7");
  CHECK(name_of(refuse("ASK 5 ?:8").node) == "a:8");
  CHECK(name_of(refuse("ASK 5 ::1:9").node) == "[::1]:9");
}

TEST_CASE_FIXTURE(Cluster, "Redis routing: redirections in a circle end") {
  for (const char* text : {"MOVED 5 b:2", "ASK 5 b:2"}) {
    CHECK(refuse(text, Routing::most_redirections - 1).action != Next::fail);
    CHECK(refuse(text, Routing::most_redirections).action == Next::fail);
  }
}

TEST_CASE("Redis routing: a refusal leaves the connection to a lookup that is under way") {
  Cluster cluster;
  REQUIRE(cluster.routing.start_lookup({}));
  CHECK(cluster.refuse("READONLY You can't write against a read only replica.").action == Next::fail);
}

TEST_CASE("Redis routing: no other refusal repeats the command") {
  const std::vector<std::tuple<const char*, Next, bool>> cases{
      {"READONLY You can't write against a read only replica.", Next::reconnect_and_fail, true},
      {"ERR Function not found", Next::reconnect_and_fail, true},
      {"CLUSTERDOWN The cluster is down", Next::fail, true},
      {"OOM command not allowed when used memory > 'maxmemory'.", Next::fail, false},
      {"ERR the user's MOVED 5 b:2 already exists", Next::fail, false},
      {"BUSYGROUP Consumer Group name already exists", Next::succeed, false},
  };
  for (const auto& [text, action, is_suspect] : cases) {
    Cluster cluster;
    CHECK(cluster.refuse(text).action == action);
    CHECK(cluster.looks_up_soon() == is_suspect);
  }
}

TEST_CASE_FIXTURE(Cluster, "Redis routing: failed lookups go round all known nodes, one at a time") {
  std::vector<std::string> asked;
  routing.suspect_slots();
  for (int i = 1; i <= 4; ++i) {
    asked.push_back(name_of(routing.start_lookup_if_due(start + i * 1s)));
    CHECK_FALSE(routing.start_lookup(start + i * 1s));
    routing.on_lookup_failed();
  }
  CHECK(asked == std::vector<std::string>{"a:1", "replica:3", "b:2", "seed:6379"});
}

TEST_CASE_FIXTURE(Cluster, "Redis routing: a node that knows no slots makes no one forget them") {
  routing.on_cluster(*routing.start_lookup(start), {});
  CHECK(primary_of(0) == "a:1");
  CHECK(name_of(routing.start_lookup_if_due(start + 200ms)) == "a:1");
}

TEST_CASE("Redis routing: a single server has every slot, until it names its primary") {
  Routing routing({"seed", 6379});
  CHECK_FALSE(routing.primary_of(0));
  routing.on_single_server(*routing.start_lookup({}), std::nullopt);
  CHECK(routing.address_of(*routing.primary_of(16383)).text() == "seed:6379");
  routing.on_single_server(*routing.start_lookup({}), HostPort{"promoted", 1});
  CHECK(routing.address_of(*routing.primary_of(16383)).text() == "promoted:1");
  CHECK(routing.slot_of_each_primary().size() == 1);
}

}  // namespace
}  // namespace ramen::test
