#include "shard_fixture.hpp"

// What comes from relays and regions, and what is queued for them.
namespace ramen::test {
namespace {

using namespace std::chrono_literals;

Sample keyed(const std::string& label, std::uint64_t id_time, const std::string& trail = "",
             const std::string& topic = "") {
  return {.label = label, .topic = topic, .dedup_key = "key", .trail = trail, .id_time = id_time};
}

TEST_CASE_FIXTURE(ShardFixture,
                  "dedup: a forward loses to a newer message, held or acknowledged, and replaces an older") {
  Client& phone = connect(alices("phone"));
  publish(keyed("newer", 20));
  publish(keyed("late", 10, "f"));
  CHECK(phone.take_all() == "1:newer");
  shard.ack({alices("phone"), 1}, now);
  publish(keyed("later", 11, "r1,f"));
  CHECK(phone.take_all().empty());
  publish(keyed("local", 30));
  publish(keyed("newest", 40, "f"));
  CHECK(phone.take_all() == "2:newest");
  CHECK(shard.stats().pending == 1);
}

TEST_CASE_FIXTURE(ShardFixture, "dedup: a forward also loses to a newer message that waits for a device") {
  publish(keyed("newer", 20));
  publish(keyed("late", 10, "f"));
  CHECK(connect(alices("phone")).take_all() == "1:newer");
}

TEST_CASE_FIXTURE(ShardFixture, "dedup: forwards from the same moment go by arrival, whatever the rest of their ids") {
  Client& phone = connect(alices("phone"));
  publish(keyed("first", 20, "f"));
  log.back().message->id.low = 1000;
  publish(keyed("second", 20, "f"));
  CHECK(phone.take_all() == "1:second");
}

TEST_CASE_FIXTURE(ShardFixture, "dedup: what is published here, or relayed along one path, goes by arrival") {
  request.topics = topic_set({"news"});
  Client& phone = connect(alices("phone"));
  publish(keyed("ahead", 20, "f"));
  publish(keyed("local", 10));
  publish(keyed("first", 20, "g1", "news"));
  publish(keyed("second", 19, "g1", "news"));
  publish(keyed("detour", 18, "g2", "news"));
  CHECK(phone.take_all() == "1:local 2:second");
}

TEST_CASE_FIXTURE(ShardFixture, "dedup: what waits is replaced by a message to a device that has only subscribed") {
  publish(keyed("stale", 1));
  change(alices("phone"), TopicChange::Kind::add, "news");
  publish({.label = "brief", .ttl = 1s, .dedup_key = "key"});
  pass(2s);
  CHECK(connect(alices("phone")).take_all().empty());
}

TEST_CASE_FIXTURE(ShardFixture, "loss: those above, at and below the topic get a gap, and a relay gets the notice") {
  const auto subscriber = [this](const DeviceKey& key, const Topics& topics) -> Client& {
    request.topics = topic_set(topics);
    return connect(key);
  };
  std::vector<Client*> told;
  for (const char* topic : {"*", "a", "a/b", "a/b/c/d"}) told.push_back(&subscriber(alices(topic), {topic}));
  Client& other = subscriber(alices("other"), {"a/c", "a/bc", "$relay"});
  Client& own_topics = subscriber(alices("own"), {"$events"});
  Client& relay = subscriber({relay_queue("edge"), {}}, {"a/b/c", "a/b/d"});

  publish({.label = "notice", .topic = std::string(loss_topic), .dedup_key = "a/b"});
  for (Client* client : told) CHECK(client->take_all() == "1:gap/overflow");
  CHECK(other.take_all().empty());
  CHECK(relay.take_all() == "1:notice");

  publish({.label = "notice", .topic = std::string(loss_topic), .dedup_key = "*"});
  CHECK(other.take_all() == "1:gap/overflow");
  CHECK(own_topics.take_all().empty());
}

TEST_CASE_FIXTURE(ShardFixture, "queue: a message that expires is counted unless the open connection has taken it") {
  const std::string queue = queue_user("rule");
  request.topics = topic_set({"events"});
  Client& consumer = connect({queue, {}});
  publish({.label = "taken", .ttl = 1s, .topic = "events"});
  CHECK(consumer.take_all() == "1:taken");
  for (int i = 0; i < 2; ++i) publish({.label = "waiting", .ttl = 1s, .topic = "events"});
  pass(2s);
  CHECK(shard.take_expired() == TextMap<std::size_t>{{queue, 2}});
  CHECK(shard.take_expired().empty());
}

}  // namespace
}  // namespace ramen::test
