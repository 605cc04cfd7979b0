#include <doctest/doctest.h>

#include <ostream>

#include "core/notes.hpp"
#include "node.hpp"
#include "sqlite_disk.hpp"

// Histories that are written out, of the real store on SQLite.
namespace ramen::test::simulation {
namespace {

using namespace std::chrono_literals;

struct Restarts : Receiver {
  virtual ~Restarts() = default;

  void on_ready(bool /*urgent*/) override {}
  bool is_reading() const override { return true; }
  void on_detached(CloseReason /*reason*/) override {}

  Store& store() { return node->store(0); }

  void settle() {
    do node->commit();
    while (node->turn(0));
  }

  void pass(Duration time) {
    world.now += time;
    for (int i = 0; i < 10; ++i) node->tick(0);
    settle();
  }

  void crash() {
    feed.reset();
    node.emplace(world, limits, disk, 1);
  }

  /// To alice.
  void publish(const std::vector<std::shared_ptr<Message>>& messages) {
    for (const auto& message : messages) store().publish({{message, {"alice"}, {}}}, [](const auto&) {});
    settle();
  }

  void connect() {
    ConnectRequest request;
    request.key = {"alice", {}};
    feed = store().connect(request, *this, [](const auto&) {});
    settle();
  }

  std::string take_all() {
    return describe_all([this] { return feed->take(world.now); });
  }

  Tally tally;
  World world{Dice(1), tally};
  Limits limits;
  SqliteDisk disk;
  std::optional<Node> node{std::in_place, world, limits, disk, 1};
  std::unique_ptr<Feed> feed;
};

TEST_CASE_FIXTURE(Restarts, "restart: a device that had only just connected is told of a withdrawal") {
  connect();
  feed.reset();
  publish({Sample{"offer"}.make(7, start)});
  pass(1s);
  connect();
  CHECK(take_all() == "1:offer");
  crash();
  publish({make_note(MessageKind::withdrawal, {0, 7}, "", 0, world.now)});
  connect();
  CHECK(take_all() == "1048577:withdrawn/7");
}

TEST_CASE_FIXTURE(Restarts, "restart: a withdrawal is told though the TTL ends before the next sweep") {
  connect();
  publish({Sample{.label = "offer", .ttl = 2s}.make(7, start)});
  CHECK(take_all() == "1:offer");
  publish({make_note(MessageKind::withdrawal, {0, 7}, "", 0, start)});
  crash();
  pass(2s);
  connect();
  CHECK(take_all() == "1048577:withdrawn/7");
}

TEST_CASE_FIXTURE(Restarts, "restart: what only a connected device still had is recorded as dropped") {
  limits.mailbox_messages = 1;
  connect();
  pass(1s);
  publish({Sample{"first"}.make(1, world.now), Sample{"second"}.make(2, world.now)});
  store().change_grants({"alice", TopicChange::Kind::remove, "saves/the/logs"}, [](const auto&) {});
  settle();
  crash();
  std::string states;
  store().read_fates({.user = "alice", .limit = 2}, [&states](const Result<Fates>& fates) {
    for (const auto& [id, fate] : fates->messages()) append_word(states, name_of(fate.state()));
  });
  settle();
  CHECK(states == "queued dropped");
}

TEST_CASE_FIXTURE(Restarts, "restart: a message that has fallen back and expired does not fall back again") {
  const auto fallbacks = [this] {
    StoreStats stats;
    store().add_stats(stats);
    return stats.mailboxes.unacked;
  };
  const auto offer = Sample{.label = "offer", .ttl = 2s, .fallback_after = 1s}.make(1, start);
  store().publish({{offer, {"alice"}, {}}, {Sample{std::string(kib, 'x')}.make(2, start), {"bob"}, {}}},
                  [](const auto&) {});
  settle();
  SUBCASE("once it has been released") {
    for (int i = 0; i < 4; ++i) pass(1s);
  }
  SUBCASE("before that") {
    world.now += 1h;
    crash();
    node->tick(0);
    world.now += 2s;
    node->tick(0);
    store().change_grants({"alice", TopicChange::Kind::remove, "saves/the/user"}, [](const auto&) {});
    settle();
  }
  CHECK(fallbacks() == 1);
  crash();
  pass(1s);
  CHECK(fallbacks() == 0);
}

TEST_CASE_FIXTURE(Restarts, "restart: the repeat of an ack is not answered while a crash would undo the first") {
  connect();
  publish({Sample{.label = "offer", .once = true}.make(1, start)});
  CHECK(take_all() == "1:offer");
  int answers = 0;
  for (int i = 0; i < 2; ++i) store().ack({{"alice", {}}, 1}, [&answers](const auto&) { ++answers; });
  node->turn(0);
  CHECK(answers == 0);
  settle();
  CHECK(answers == 2);
}

TEST_CASE_FIXTURE(Restarts, "restart: what a topic has pushed out stays out for as long as a device keeps it") {
  limits.topic_messages = 1;
  crash();
  store().change_topics({{"bob", {}}, TopicChange::Kind::add, "a"}, [](const auto&) {});
  for (const Duration ttl : {Duration(3h), Duration(1s)}) {
    const auto message = Sample{.label = "old", .ttl = ttl, .topic = "a"}.make(1, start);
    message->retain = true;
    store().publish({{message, {}, {}}}, [](const auto&) {});
  }
  settle();
  pass(1s);
  SUBCASE("in one run") {}
  SUBCASE("over two") {
    crash();
  }
  pass(1s);
  pass(loss_memory);
  crash();
  store().change_topics({{"alice", {}}, TopicChange::Kind::add, "a"}, [](const auto&) {});
  connect();
  CHECK(take_all().empty());
  settle();
  CHECK(take_all().empty());
}

}  // namespace
}  // namespace ramen::test::simulation
