#include "refusal.hpp"
#include "shard_fixture.hpp"

namespace ramen::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("shard: a device's id depends on its three names, and never changes") {
  CHECK(DeviceKey{"alice", {}}.id() == "826bdce4766f5082");
  CHECK(DeviceKey{"a", {"bc", "d"}}.id() != DeviceKey{"ab", {"c", "d"}}.id());
  CHECK(alices("phone", "eats").id() != alices("phone", "rides").id());
}

TEST_CASE_FIXTURE(ShardFixture, "shard: a message goes to each matching device, connected or not") {
  Client& phone = connect(alices("phone", "rides"));
  Client& bob = connect({"bob", {}});
  connect(alices("tablet", "rides")).disconnect();
  connect(alices("phone", "eats")).disconnect();
  publish({"all"});
  publish({.label = "phones", .device = "phone"});
  publish({.label = "rides", .priority = Priority::high, .app = "rides"});
  publish({.label = "one", .device = "phone", .app = "eats"});
  CHECK(phone.told == "ready ready urgent");
  CHECK(phone.take_all() == "1:rides 2:all 3:phones");
  CHECK(connect(alices("tablet", "rides")).take_all() == "1:rides 2:all");
  CHECK(connect(alices("phone", "eats")).take_all() == "1:all 2:phones 3:one");
  CHECK(connect(alices("new")).take_all() == "1:all");
  CHECK(bob.take_all().empty());
}

TEST_CASE_FIXTURE(ShardFixture, "shard: a message that matches no device waits for the first that does") {
  SUBCASE("and is then kept for others") {
    publish({"any"});
    publish({.label = "for-tablet", .device = "tablet"});
    CHECK(report().waiting == 2);
    CHECK(connect(alices("phone")).take_all() == "1:any");
    CHECK(connect(alices("tablet")).take_all() == "1:any 2:for-tablet");
    CHECK(report().waiting == 0);
    CHECK(shard.stats().pending == 3);
  }
  SUBCASE("dedup does not reach across devices") {
    publish({.label = "old", .dedup_key = "k", .device = "phone"});
    publish({.label = "other", .dedup_key = "k", .device = "tablet"});
    publish({.label = "new", .dedup_key = "k", .device = "phone"});
    CHECK(connect(alices("phone")).take_all() == "1:new");
    CHECK(connect(alices("tablet")).take_all() == "1:other");
  }
  SUBCASE("overflow is told to the device that claims them") {
    limits.mailbox_messages = 2;
    for (const char* label : {"a", "b", "c"}) publish({label});
    CHECK(connect(alices("phone")).take_all() == "1:gap/overflow 2:b 3:c");
  }
  SUBCASE("what waits for one device does not push out what waits for another") {
    limits.mailbox_messages = 2;
    publish({.label = "a", .device = "tablet"});
    for (const char* label : {"b", "c"}) publish({.label = label, .device = "phone"});
    CHECK(connect(alices("phone")).take_all() == "1:b 2:c");
    CHECK(connect(alices("tablet")).take_all() == "1:a");
  }
  SUBCASE("for too many names, the oldest name's overflow") {
    for (int i = 0; i < 1100; ++i) publish({.label = "m", .device = std::to_string(i)});
    CHECK(report().waiting == 1025);
    CHECK(connect(alices("0")).take_all() == "1:gap/overflow");
  }
  SUBCASE("it keeps its place before what a device got between subscribing and connecting") {
    publish({"first"});
    publish({.label = "old", .dedup_key = "k"});
    change(alices("phone"), TopicChange::Kind::add, "t");
    publish({.label = "topical", .topic = "t"});
    publish({.label = "new", .dedup_key = "k"});
    CHECK(connect(alices("phone")).take_all() == "1:first 2:topical 3:new");
  }
  SUBCASE("once it expires, nothing is left of the user") {
    publish({"a"});
    CHECK(quotas.stored_bytes.used() > 0);
    pass(default_ttl);
    CHECK(shard.find("alice") == nullptr);
    CHECK(shard.stats().pending == 0);
    CHECK(quotas.stored_bytes.used() == 0);
  }
}

TEST_CASE_FIXTURE(ShardFixture, "shard: a message that expires on an open connection leaves nothing charged") {
  Client& phone = connect(alices("phone"));
  publish({.label = "a", .has_default_ttl = true});
  phone.take_all();
  pass(default_ttl);
  CHECK(quotas.stored_bytes.used() == 0);
}

TEST_CASE_FIXTURE(ShardFixture, "shard: a second connection takes over, and an upgrade keeps the mailbox") {
  Client& first = connect(alices("phone"));
  publish({"a"});
  publish({"b"});
  first.take_all();
  request.seq = 1;
  request.context.version = "2.0";
  Client& second = connect(alices("phone"));
  publish({"c"});
  CHECK(first.told == "ready ready replaced");
  CHECK(second.take_all() == "2:b 3:c");
  CHECK(report().devices.at(0).profile.context.version == "2.0");
}

TEST_CASE_FIXTURE(ShardFixture, "shard: an ack says what is left, and refuses a number that was never given") {
  Client& phone = connect(alices("phone"));
  publish({"a"});
  publish({"b", Priority::medium, 1s});
  publish({"c"});
  phone.take_all();
  CHECK(shard.ack({alices("phone"), 1}, now) == 2);
  CHECK(shard.ack({alices("phone"), 1}, now + 1s) == 1);
  CHECK(refusal([&] { shard.ack({alices("phone"), 4}, now); }).starts_with("409 unknown_seq: seq is 4"));
  CHECK(refusal([&] { shard.ack({alices("other"), 1}, now); }).starts_with("409 unknown_seq: seq is 1"));
  CHECK(shard.ack({alices("other"), 0}, now) == 0);
  CHECK(devices() == "phone");
}

TEST_CASE_FIXTURE(ShardFixture, "shard: subscriptions") {
  using enum TopicChange::Kind;
  publish({.label = "before", .topic = "a"});
  request.topics = topic_set({"a", "b/c"});
  connect(alices("phone")).disconnect();
  SUBCASE("outlast the connection, and share the order of messages to the user") {
    publish({.label = "below", .topic = "a/x"});
    publish({"direct"});
    publish({.label = "above", .topic = "b"});
    publish({.label = "at", .topic = "b/c"});
    Client& phone = connect(alices("phone"));
    publish({.label = "after", .topic = "a"});
    CHECK(phone.take_all() == "1:below 2:direct 3:at 4:after");
  }
  SUBCASE("are set by connecting, which keeps what was queued") {
    publish({.label = "queued", .topic = "a"});
    request.topics = TopicSet();
    Client& phone = connect(alices("phone"));
    publish({.label = "after", .topic = "a"});
    CHECK(phone.take_all() == "1:queued");
  }
  SUBCASE("are limited, and a refusal changes nothing") {
    limits.subscriptions = 2;
    CHECK(refusal([&] { change(alices("phone"), add, "d"); }).starts_with("400 too_many_subscriptions"));
    CHECK(change(alices("phone"), add, "b") == Topics{"a", "b"});
    CHECK(change(alices("phone"), remove, "a") == Topics{"b"});
  }
  SUBCASE("reading and removing make no device") {
    CHECK(change(alices("other"), read, "").empty());
    CHECK(change(alices("other"), remove, "a").empty());
    CHECK(devices() == "phone");
  }
  SUBCASE("that the token does not cover are dropped, with what they queued") {
    publish({.label = "lost", .topic = "a/x"});
    publish({.label = "narrower", .topic = "a/y"});
    publish({.label = "kept", .topic = "b/c"});
    publish({"direct"});
    request.allowed = topic_set({"a/y", "b"});
    SUBCASE("even below a topic that it does cover") {
      CHECK(connect(alices("phone")).take_all() == "1:kept 2:direct");
      CHECK(change(alices("phone"), read, "") == Topics{"b/c"});
    }
    SUBCASE("unless the device subscribes there as it connects") {
      request.topics = topic_set({"a/y"});
      CHECK(connect(alices("phone")).take_all() == "1:narrower 2:kept 3:direct");
    }
  }
}

TEST_CASE_FIXTURE(ShardFixture, "shard: connecting acknowledges before it revokes what the token no longer covers") {
  request.topics = topic_set({"a"});
  Client& phone = connect(alices("phone"));
  publish({.label = "handled", .topic = "a"});
  publish({.label = "unhandled", .topic = "a"});
  REQUIRE(phone.take_all() == "1:handled 2:unhandled");
  request.seq = 1;
  request.allowed = topic_set({"b"});
  CHECK(connect(alices("phone")).take_all().empty());
  CHECK(shard.stats().by_fate[static_cast<std::size_t>(Fate::acked)] == 1);
  const auto left = report().devices.at(0).profile.undelivered;
  REQUIRE(left.size() == 1);
  CHECK(std::tuple(left[0].type, left[0].fate) == std::tuple("unhandled", Fate::dropped));
}

TEST_CASE_FIXTURE(ShardFixture,
                  "shard: offline devices make way first; of those the ephemeral, then the longest unseen") {
  limits.user_devices = 4;
  request.ephemeral = true;
  const Client& tab = connect(alices("tab"));
  connect(alices("oldest")).disconnect();
  now += 1s;
  connect(alices("newer")).disconnect();
  request.ephemeral = true;
  connect(alices("closed")).disconnect();
  connect(alices("a"));
  CHECK(devices() == "tab oldest newer a");
  connect(alices("b"));
  CHECK(devices() == "tab newer a b");
  connect(alices("c"));
  CHECK(tab.told.empty());
  connect(alices("d"));
  CHECK(tab.told == "revoked");
  CHECK(devices() == "a b c d");
  CHECK(quotas.devices.used() == 4);
}

TEST_CASE_FIXTURE(ShardFixture, "shard: at the most devices, only a new one is refused") {
  limits.devices = 1;
  connect(alices("phone"));
  CHECK(refusal([&] { connect({"bob", {}}); }).starts_with("503 too_many_devices"));
  CHECK(shard.find("bob") == nullptr);
  CHECK(refusal([&] { connect(alices("phone")); }) == "accepted");
}

TEST_CASE_FIXTURE(ShardFixture, "shard: a device is forgotten 7 days after it leaves, or if ephemeral 5 minutes") {
  Client& phone = connect(alices("phone"));
  request.ephemeral = true;
  Client& tab = connect(alices("tab"));
  pass(std::chrono::days(30));
  phone.disconnect();
  tab.disconnect();
  pass(5min - 1s);
  CHECK(devices() == "phone tab");
  pass(1s);
  CHECK(devices() == "phone");
  pass(std::chrono::days(7) - 5min - 1s);
  CHECK(devices() == "phone");
  pass(1s);
  CHECK(shard.find("alice") == nullptr);
  CHECK(quotas.devices.used() == 0);
}

TEST_CASE_FIXTURE(ShardFixture, "shard: a device that an operator forgets starts afresh") {
  request.topics = topic_set({"t"});
  Client& phone = connect(alices("phone"));
  publish({"a"});
  phone.take_all();
  CHECK_FALSE(shard.forget("bob", alices("phone").id(), now));
  CHECK_FALSE(shard.forget("alice", alices("other").id(), now));
  CHECK(shard.forget("alice", alices("phone").id(), now));
  publish({.label = "b", .topic = "t"});
  CHECK(phone.told == "ready revoked");
  CHECK(shard.stats().pending == 0);
  request.seq = 1;
  CHECK(connect(alices("phone")).take_all() == "2:gap/reset 3:a");
}

TEST_CASE_FIXTURE(ShardFixture, "shard: a report lists the mailbox, and the last 32 that left unacknowledged") {
  Client& phone = connect(alices("phone"));
  for (int i = 0; i <= 100; ++i) publish({.label = std::to_string(i), .dedup_key = "k"});
  publish({"brief", Priority::medium, 1s});
  phone.take_all();
  now += 1s;
  const auto device = report("phone").devices.at(0);
  CHECK(device.online);
  REQUIRE(device.pending.size() == 1);
  CHECK(device.pending[0].type == "100");
  const auto& left = device.profile.undelivered;
  REQUIRE(left.size() == 32);
  CHECK(std::tuple(left[0].type, left[0].fate, left[0].ever_sent) == std::tuple("69", Fate::replaced, false));
  CHECK(std::tuple(left[31].type, left[31].fate, left[31].ever_sent) == std::tuple("brief", Fate::expired, true));
}

}  // namespace
}  // namespace ramen::test
