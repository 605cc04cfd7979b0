#include <map>
#include <ostream>

#include "core/shard_restorer.hpp"
#include "shard_fixture.hpp"

namespace ramen::test {
namespace {

struct SavedShard : ShardFixture {
  SavedShard() : ShardFixture({.saved = true}) {}

  void save() {
    std::vector<Record> records;
    Shard::SaveTicket ticket;
    shard.save("alice", records, &ticket);
    shard.confirm_saved(ticket);
    for (const Record& record : records) saved[{record.kind, record.name}] = record.bytes;
  }

  void restore(const SavedShard& from, const Run& run = {}) {
    Shard::Restorer restorer(shard, now);
    for (const auto& [key, bytes] : from.saved) restorer.add(key.first, "alice", bytes);
    for (const Publication& publication : from.log) restorer.replay(publication, std::nullopt);
    restorer.finish(run, from.position, now);
  }

  std::map<std::pair<Record::Kind, std::string>, std::string> saved;
};

TEST_CASE("saving: the records and the messages after them give the mailbox that was live") {
  SavedShard live;
  live.publish({.label = "unsubscribed", .topic = "t"});
  live.request.topics = topic_set({"t"});
  Client& phone = live.connect(alices("phone"));
  live.publish({.label = "replaced", .dedup_key = "j"});
  live.publish({.label = "acked", .dedup_key = "j"});
  live.publish({.label = "sent", .topic = "t"});
  live.publish({.label = "old", .dedup_key = "k"});
  live.publish({.label = "waiting", .device = "tablet"});
  CHECK(phone.take_all() == "1:acked 2:sent 3:old");
  live.shard.ack({alices("phone"), 1}, live.now);
  live.save();
  live.publish({.label = "new", .dedup_key = "k"});
  live.publish({.label = "topical", .topic = "t"});

  SavedShard restored;
  restored.restore(live);
  CHECK(restored.shard.stats().pending == 4);
  CHECK(restored.quotas.mailbox_bytes.used() == 0);
  CHECK(restored.connect(alices("phone")).take_all() == "2:sent 4:new 5:topical");
  CHECK(restored.connect(alices("tablet")).take_all() == "1:waiting 2:new");
}

TEST_CASE("saving: a device that had only subscribed before a crash is told that what waited for it overflowed") {
  SavedShard live;
  live.limits.mailbox_messages = 1;
  live.publish({.label = "dropped", .device = "phone"});
  live.publish({.label = "brief", .ttl = min_ttl, .device = "phone"});
  live.change(alices("phone"), TopicChange::Kind::add, "t");
  live.save();

  SavedShard restored;
  restored.now += min_ttl;
  restored.restore(live, {.generation = 1});
  CHECK(restored.connect(alices("phone")).take_all() == "1048577:gap/overflow");
  restored.request.seq = 1048577;
  CHECK(restored.connect(alices("phone")).take_all().empty());
}

TEST_CASE(
    "saving: a replaced message that is kept for its receipt does not come back, though its replacement has gone") {
  SavedShard live;
  live.shard.on_event([](const Event&) {});
  live.change({"backend", {}}, TopicChange::Kind::add, "$events");
  live.connect(alices("phone")).disconnect();
  live.publish({.label = "stale", .dedup_key = "k", .receipt = true});
  live.publish({.label = "brief", .ttl = min_ttl, .dedup_key = "k"});
  live.save();
  live.log.pop_back();

  SavedShard restored;
  restored.restore(live);
  CHECK(restored.connect(alices("phone")).take_all().empty());
}

TEST_CASE("saving: a topic's message stays replaced when the store knows only that its replacement was withdrawn") {
  SavedShard live;
  live.change(alices("phone"), TopicChange::Kind::add, "t");
  live.save();
  for (const char* label : {"stale", "withdrawn"}) live.publish({.label = label, .topic = "t", .dedup_key = "k"});

  SavedShard restored;
  Shard::Restorer restorer(restored.shard, restored.now);
  for (const auto& [key, bytes] : live.saved) restorer.add(key.first, "alice", bytes);
  restorer.replay(live.log[0], std::nullopt);
  restorer.replay(live.log[1], Fate::withdrawn);
  restorer.finish({}, live.position, start);
  CHECK(restored.connect(alices("phone")).take_all().empty());
}

TEST_CASE("saving: a crash keeps the epoch, and a store that has gone back changes it, with a gap") {
  SavedShard live;
  const std::string epoch = Shard::opened(*live.connect(alices("phone")).device).epoch;
  live.save();
  const auto after = [&](const Run& run) {
    SavedShard restored;
    restored.restore(live, run);
    Client& phone = restored.connect(alices("phone"));
    return std::pair(Shard::opened(*phone.device).epoch == epoch, phone.take_all());
  };
  CHECK(after({1, 0, 0}) == std::pair(true, std::string()));
  CHECK(after({1, 1, 77}) == std::pair(false, std::string("1048577:gap/reset")));
}

TEST_CASE_FIXTURE(SavedShard, "saving: numbers past the reserved block wait until the state is saved") {
  request.seq = seq_block;
  Client& phone = connect(alices("phone"));
  CHECK(phone.take_all().empty());
  save();
  CHECK(phone.told == "ready");
  CHECK(phone.take_all() == "1048577:gap/reset");
}

TEST_CASE_FIXTURE(SavedShard, "saving: a message is released with the change that took it from its last device") {
  Client& phone = connect(alices("phone"));
  Client& tablet = connect(alices("tablet"));
  publish({"a"});
  phone.take_all();
  tablet.take_all();
  shard.ack({alices("phone"), 1}, now);
  CHECK(shard.take_changes(false).released.empty());
  save();
  shard.ack({alices("tablet"), 1}, now);
  const auto changes = shard.take_changes(false);
  CHECK(changes.users == std::vector<std::string>{"alice"});
  CHECK(changes.released == std::vector<Position>{1});

  std::vector<Record> records;
  shard.save("alice", records);
  REQUIRE(records.size() == 1);
  CHECK(records[0].name == device_record_name("tablet", "default"));
}

}  // namespace
}  // namespace ramen::test
