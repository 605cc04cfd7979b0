#include <ostream>

#include "core/notes.hpp"
#include "shard_fixture.hpp"

namespace ramen::test {
namespace {

using namespace std::chrono_literals;

struct NotedShard : ShardFixture {
  NotedShard() {
    shard.on_event([this](const Event& event) { append_word(unacked, event.type); });
    change({"backend", {}}, TopicChange::Kind::add, "$events/unacked");
  }

  void withdraw(Position mail, const std::string& topic = "") {
    Publication note{make_note(MessageKind::withdrawal, {0, mail}, topic, 0, now), {}, {}};
    if (topic.empty()) note.users = {"alice"};
    note.message->position = ++position;
    shard.deliver({&note, 1}, now);
  }

  std::string fall_back_after(Duration time) {
    pass(time);
    shard.fall_back(now);
    return std::exchange(unacked, {});
  }

  std::string unacked;
};

TEST_CASE_FIXTURE(NotedShard, "withdrawing: a device that was sent it is told, after a gap and until it acknowledges") {
  const std::string topic = "t";
  request.topics = topic_set({topic});
  Client& phone = connect(alices("phone"));
  request.topics = topic_set({topic});
  connect(alices("tablet")).disconnect();
  publish({"own"});
  publish({.label = "topical", .topic = topic});
  CHECK(phone.take_all() == "1:own 2:topical");
  withdraw(1);
  withdraw(1);
  CHECK(phone.take_all() == "3:withdrawn/1");
  phone.disconnect();
  withdraw(2, topic);
  publish({"next"});
  CHECK(connect(alices("phone")).take_all() == "3:withdrawn/1 4:withdrawn/2 5:next");
  request.seq = 3;
  request.epoch = "another";
  CHECK(connect(alices("phone")).take_all() == "6:gap/reset 7:withdrawn/1 8:withdrawn/2 9:next");
  request.seq = 7;
  CHECK(connect(alices("phone")).take_all() == "8:withdrawn/2 9:next");
  CHECK(connect(alices("tablet")).take_all() == "1:next");
  CHECK(connect(alices("new")).take_all() == "1:next");
}

TEST_CASE_FIXTURE(NotedShard, "withdrawing: more events than a mailbox holds become a gap") {
  limits.mailbox_messages = 1;
  Client& phone = connect(alices("phone"));
  for (int i = 0; i < 2; ++i) {
    publish({"offer"});
    phone.take_all();
    withdraw(position);
  }
  CHECK(phone.take_all() == "4:gap/overflow");
}

TEST_CASE_FIXTURE(NotedShard, "withdrawing: a topic keeps only so many for a subscriber that stays away") {
  change(alices("away"), TopicChange::Kind::add, "t");
  const auto bytes_after = [&](std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      publish({.label = "offer", .topic = "t"});
      withdraw(position, "t");
    }
    return quotas.header_bytes.used();
  };
  const std::size_t when_full = bytes_after(Log::most_withdrawn);
  CHECK(when_full > 0);
  CHECK(bytes_after(3 * Log::most_withdrawn) <= when_full * 3 / 2);
  CHECK(connect(alices("away")).take_all().empty());
}

TEST_CASE_FIXTURE(NotedShard, "kept: what one device drops, or has replaced for itself, still comes to a new one") {
  limits.mailbox_messages = 2;
  request.topics = topic_set({"t"});
  Client& phone = connect(alices("phone"));
  phone.reads = false;
  publish({"parcel"});
  for (const char* label : {"a", "b"}) publish({.label = label, .topic = "t"});
  publish({.label = "for all", .priority = Priority::high, .dedup_key = "k"});
  publish({.label = "for one", .priority = Priority::high, .dedup_key = "k", .device = "phone"});
  CHECK(phone.take_all() == "1:gap/overflow 2:for one 3:b");
  shard.ack({alices("phone"), 3}, now);
  CHECK(connect(alices("tablet")).take_all() == "1:for all 2:parcel");
  shard.ack({alices("tablet"), 2}, now);
  CHECK(connect(alices("watch")).take_all().empty());
}

TEST_CASE_FIXTURE(NotedShard, "once: an ack withdraws it from the user's other devices, and an ordinary ack does not") {
  Client& phone = connect(alices("phone"));
  Client& tablet = connect(alices("tablet"));
  connect(alices("watch")).disconnect();
  publish({.label = "offer", .once = true});
  publish({"news"});
  phone.take_all();
  tablet.take_all();
  shard.ack({alices("phone"), 2}, now);
  CHECK(phone.take_all().empty());
  CHECK(tablet.take_all() == "3:withdrawn/1");
  CHECK(connect(alices("watch")).take_all() == "1:news");
  CHECK(connect(alices("new")).take_all().empty());
}

TEST_CASE_FIXTURE(NotedShard, "fallback: it comes once, on time, for what nothing has settled") {
  Client& phone = connect(alices("phone"));
  publish({.label = "acked", .fallback_after = 2s});
  publish({.label = "withdrawn", .fallback_after = 2s});
  publish({.label = "replaced", .dedup_key = "k", .fallback_after = 2s});
  publish({.label = "sent", .dedup_key = "k", .fallback_after = 2s});
  publish({.label = "waiting", .device = "tablet", .fallback_after = 3s});
  phone.take_all();
  shard.ack({alices("phone"), 1}, now);
  withdraw(2);
  CHECK(fall_back_after(1999ms).empty());
  CHECK(fall_back_after(1ms) == "sent");
  CHECK(fall_back_after(1s) == "waiting");
  CHECK(fall_back_after(1s).empty());
  CHECK(connect(alices("tablet")).take_all() == "1:sent 2:waiting");
}

TEST_CASE_FIXTURE(NotedShard, "fallback: it outlasts an overflow and the TTL, but not erasing") {
  limits.mailbox_messages = 1;
  publish({.label = "dropped", .fallback_after = 1s});
  publish({.label = "expired", .ttl = 2s, .fallback_after = 1s});
  CHECK(fall_back_after(1h) == "dropped expired");
  publish({.label = "erased", .fallback_after = 1s});
  shard.erase("alice", now);
  CHECK(fall_back_after(1s).empty());
  CHECK(connect(alices("phone")).take_all().empty());
}

}  // namespace
}  // namespace ramen::test
