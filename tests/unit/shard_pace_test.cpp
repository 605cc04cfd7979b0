#include "shard_fixture.hpp"

namespace ramen::test {
namespace {

using namespace std::chrono_literals;

struct PaceFixture : ShardFixture {
  PaceFixture() {
    limits.mailbox_messages = 2;
    request.topics = topic_set({"news"});
    phone = &connect(alices("phone"));
    pass(100ms);
  }

  void publish_large(int count) {
    for (int i = 0; i < count; ++i) publish({.label = std::string(100 * kib, 'x'), .topic = "news/today"});
  }

  bool holds_publishers() {
    if (auto changed = shard.take_holds()) holds = std::move(*changed);
    return holds.concern({{}, {"news/today"}});
  }

  /// Takes so many in each tick, until there is no more or a gap comes. Gives how many messages came first.
  int read(int in_a_tick, int ticks_between) {
    for (int count = 0;;) {
      for (int i = 0; i < in_a_tick; ++i, ++count) {
        const auto delivery = shard.take(*phone->device, now);
        if (!delivery || !delivery->message) return count;
      }
      for (int i = 0; i < ticks_between; ++i) pass(100ms);
    }
  }

  Client* phone;
  Holds holds;
};

TEST_CASE_FIXTURE(PaceFixture,
                  "pace: a reading client's mailbox passes its bounds, and high priority still overtakes") {
  for (const char* label : {"a", "b", "c", "d"}) publish({label});
  publish({"urgent", Priority::high});
  CHECK_FALSE(holds_publishers());
  CHECK(phone->take_all() == "1:urgent 2:a 3:b 4:c 5:d");
  CHECK(shard.stats().pending == 2);
}

TEST_CASE_FIXTURE(PaceFixture, "pace: a client that is not reading overflows at once, and holds no one") {
  phone->reads = false;
  publish_large(50);
  CHECK_FALSE(holds_publishers());
  CHECK(shard.stats().pending == 2);
  CHECK(read(1, 0) == 0);
}

TEST_CASE_FIXTURE(PaceFixture, "pace: far past the bounds, the publishers of its user and topics wait") {
  publish_large(100);
  REQUIRE(holds_publishers());
  CHECK(holds.concern({{"bob", "alice"}, {}}));
  CHECK_FALSE(holds.concern({{"bob"}, {"newsletter"}}));
  SUBCASE("until a client that reads 1 MB a second has it all") {
    CHECK(read(1, 1) == 100);
  }
  SUBCASE("but not for long for one that reads a tenth of that") {
    CHECK(read(1, 10) == 3);
  }
  SUBCASE("or until it leaves") {
    phone->disconnect();
    CHECK(connect(alices("phone")).take_all().starts_with("1:gap/overflow"));
  }
  CHECK_FALSE(holds_publishers());
}

TEST_CASE_FIXTURE(PaceFixture, "pace: a user who was waited for in vain is not waited for again at once") {
  publish_large(100);
  REQUIRE(holds_publishers());
  SUBCASE("it reconnects") {}
  SUBCASE("it reads nothing") {
    for (int i = 0; i < 30; ++i) pass(100ms);
  }
  connect(alices("phone"));
  publish_large(100);
  CHECK_FALSE(holds_publishers());
  pass(2min);
  connect(alices("phone"));
  publish_large(100);
  CHECK(holds_publishers());
}

TEST_CASE_FIXTURE(PaceFixture,
                  "pace: a client with a token is waited for half a minute at a stretch, and a backend for longer") {
  int expected = 500;
  SUBCASE("a backend") {}
  SUBCASE("a client") {
    request.allowed = topic_set({"news"});
    phone = &connect(alices("phone"));
    expected = 334;
  }
  publish_large(500);
  CHECK(read(1, 1) == expected);
}

}  // namespace
}  // namespace ramen::test
