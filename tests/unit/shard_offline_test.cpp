#include "refusal.hpp"
#include "shard_fixture.hpp"

namespace ramen::test {
namespace {

using namespace std::chrono_literals;
using enum TopicChange::Kind;

TEST_CASE_FIXTURE(ShardFixture, "offline: a topic's messages take the same room for one subscriber as for many") {
  const auto growth_for = [this](const std::string& topic, int subscribers) {
    for (int i = 0; i < subscribers; ++i) change({topic + std::to_string(i), {}}, add, topic);
    const std::size_t before = quotas.stored_bytes.used();
    for (int i = 0; i < 100; ++i) publish({.label = "m", .topic = topic, .dedup_key = std::to_string(i)});
    return quotas.stored_bytes.used() - before;
  };
  CHECK(growth_for("a", 1) == growth_for("b", 500));
  CHECK(shard.stats().pending == 501 * 100);
}

TEST_CASE("offline: publishing, overflow and expiry change no device") {
  ShardFixture saved({.saved = true});
  saved.limits.mailbox_messages = 2;
  saved.change(alices("phone"), add, "news");
  std::vector<Record> records;
  saved.shard.save("alice", records);
  saved.shard.take_changes(false);
  for (int i = 0; i < 5; ++i) saved.publish({.label = "m", .topic = "news", .has_default_ttl = true});
  saved.pass(default_ttl);
  const Changes changes = saved.shard.take_changes(false);
  CHECK(changes.users.empty());
  CHECK(changes.released.size() == 5);
  CHECK(saved.connect(alices("phone")).take_all() == "1:gap/overflow");
}

TEST_CASE_FIXTURE(ShardFixture, "offline: a backlog is not copied into a device that is looked at, or gains a topic") {
  change(alices("phone"), add, "news");
  for (int i = 0; i < 1000; ++i) publish({.label = "m", .priority = static_cast<Priority>(i % 3), .topic = "news"});
  const std::size_t before = shard.find("alice")->devices.front()->record.size();
  CHECK(report().devices.at(0).pending_count == 1000);
  change(alices("phone"), add, "sport");
  CHECK(shard.find("alice")->devices.front()->record.size() < before + 20);
  CHECK(shard.ack({alices("phone"), 0}, now) == 1000);
}

TEST_CASE_FIXTURE(ShardFixture,
                  "offline: what a device missed or left unacknowledged takes no room once it has expired") {
  request.topics = topic_set({"news"});
  Client& phone = connect(alices("phone"));
  for (int i = 0; i < 1000; ++i) publish({.label = "m", .topic = "news"});
  phone.take_all();
  phone.disconnect();
  for (int i = 0; i < 100; ++i) publish({.label = "m", .has_default_ttl = true});
  pass(default_ttl);
  CHECK(shard.find("alice")->logs == nullptr);
  CHECK(shard.find("alice")->devices.front()->list_bytes == 0);
  CHECK(connect(alices("phone")).take_all() == "1001:gap/expired");
}

TEST_CASE_FIXTURE(ShardFixture, "offline: what topics remember for operators stays small, and is the most recent") {
  limits.stored_bytes = 8 * mib;
  for (int i = 0; i < 200; ++i) change({std::to_string(i), {}}, add, std::to_string(i));
  change(alices("phone"), add, "200");
  const std::size_t before = quotas.stored_bytes.used();
  for (int i = 0; i < 201 * 40; ++i) publish({.label = "m", .topic = std::to_string(i / 40), .dedup_key = "k"});
  pass(default_ttl);
  CHECK(quotas.stored_bytes.used() - before < limits.stored_bytes / 32);
  CHECK(report().devices.at(0).profile.undelivered.size() == 32);
}

TEST_CASE_FIXTURE(ShardFixture, "offline: many full logs give one mailbox's worth, the highest and newest") {
  limits.mailbox_messages = 3;
  for (int topic = 0; topic < 30; ++topic) change(alices("phone"), add, std::to_string(topic));
  publish({.label = "urgent", .priority = Priority::high, .topic = "0"});
  for (int i = 0; i < 300; ++i) publish({.label = std::to_string(i), .topic = std::to_string(i % 30)});
  CHECK(connect(alices("phone")).take_all() == "1:gap/overflow 2:urgent 3:298 4:299");
  CHECK(shard.stats().pending == 3);
}

TEST_CASE_FIXTURE(ShardFixture, "offline: what a device kept of a topic that it left outlasts the log's overflow") {
  limits.mailbox_messages = 2;
  for (const char* device : {"phone", "tablet"}) change(alices(device), add, "news");
  publish({.label = "kept", .topic = "news"});
  change(alices("phone"), remove, "news");
  for (const char* label : {"a", "b", "c"}) publish({.label = label, .topic = "news"});
  CHECK(connect(alices("phone")).take_all() == "1:kept");
  CHECK(connect(alices("tablet")).take_all() == "1:gap/overflow 2:b 3:c");
}

TEST_CASE_FIXTURE(ShardFixture, "offline: a default TTL that ends is a gap, once, and not if it had been replaced") {
  change(alices("phone"), add, "news");
  const auto* topic = "";
  SUBCASE("to the user") {}
  SUBCASE("to a topic") {
    topic = "news";
  }
  publish({.label = "old", .topic = topic, .dedup_key = "k", .has_default_ttl = true});
  pass(4min);
  publish({.label = "new", .topic = topic, .dedup_key = "k", .has_default_ttl = true});
  pass(4min);
  Client& phone = connect(alices("phone"));
  CHECK(phone.take_all() == "1:new");
  phone.disconnect();
  pass(4min);
  connect(alices("phone")).disconnect();
  Client& again = connect(alices("phone"));
  CHECK(again.take_all() == "2:gap/expired");
  again.disconnect();
  request.seq = 2;
  CHECK(connect(alices("phone")).take_all().empty());
}

TEST_CASE_FIXTURE(ShardFixture,
                  "offline: a message stays away from the devices for which it was replaced, and no others") {
  for (const char* device : {"phone", "tablet"}) connect(alices(device)).disconnect();
  publish({.label = "stale", .dedup_key = "k", .has_default_ttl = true});
  publish({.label = "brief", .ttl = 1s, .dedup_key = "k", .device = "phone"});
  SUBCASE("at once") {
    now += 2s;
    CHECK(connect(alices("tablet")).take_all() == "1:stale");
  }
  SUBCASE("and its expiry is a gap only for the others") {
    pass(2s);
    pass(default_ttl);
    CHECK(connect(alices("tablet")).take_all() == "1:gap/expired");
  }
  CHECK(connect(alices("phone")).take_all().empty());
}

TEST_CASE_FIXTURE(ShardFixture, "offline: each subscriber gives its receipt, in slices") {
  std::vector<std::string> told;
  shard.on_event([&](const Event& event) { told.push_back(event.user); });
  change({"backend", {}}, add, "$events/expired");
  for (int i = 0; i < 50; ++i) change({std::to_string(i), {}}, add, "news");
  publish({.label = "m", .ttl = 1s, .topic = "news", .receipt = true});
  CHECK_FALSE(shard.sweep(now += 1s, 10));
  CHECK(told.size() < 20);
  connect({"7", {}});
  pass(1s);
  CHECK(told.size() == 50);
  CHECK(std::set(told.begin(), told.end()).size() == 50);
  CHECK(quotas.header_bytes.used() == 0);
}

TEST_CASE_FIXTURE(ShardFixture, "offline: past the limit, no more long backlogs are loaded until acks make room") {
  for (const char* device : {"a", "b"}) change(alices(device), add, "news");
  connect(alices("quiet")).disconnect();
  for (int i = 0; i < 1000; ++i) publish({.label = "m", .topic = "news"});
  limits.stored_bytes = 50 * kib;
  Client& first = connect(alices("a"));
  CHECK(refusal([this] { connect(alices("b")); }).starts_with("503 store_full"));
  CHECK(refusal([this] { connect(alices("quiet")); }) == "accepted");
  first.take_all();
  shard.ack({alices("a"), 1000}, now);
  CHECK(refusal([this] { connect(alices("b")); }) == "accepted");
}

}  // namespace
}  // namespace ramen::test
