#include "core/budget.hpp"
#include "core/room_sizes.hpp"
#include "core/subscription_cost.hpp"
#include "refusal.hpp"
#include "shard_fixture.hpp"

namespace ramen::test {
namespace {

Principal client_named(const std::string& user) {
  Principal principal;
  principal.role = Principal::Role::client;
  principal.user = user;
  return principal;
}

TEST_CASE("budget: a user fills an eighth, all clients half, and backends keep the rest") {
  Budget budget(8 * mib, 100, 100);
  const auto account_of = [&budget](int i) { return budget.account_of(client_named(std::to_string(i)), true); };
  std::vector<Charge> held;
  held.push_back(account_of(0)->reserve(mib));
  CHECK(refusal([&] { account_of(0)->check_room(1); }).starts_with("429 user_buffers_full"));
  for (int i = 1; i < 4; ++i) held.push_back(account_of(i)->reserve(mib));
  CHECK(refusal([&] { account_of(4)->check_room(1); }).starts_with("503 buffers_full"));
  CHECK(budget.account_of({}, false)->has_room(4 * mib));
  CHECK_FALSE(budget.account_of({}, false)->has_room(4 * mib + 1));
  held.clear();
  CHECK(account_of(0)->has_room(mib));
}

TEST_CASE("budget: a user has at most a quarter of the connections") {
  Budget budget(mib, 8, 100);
  const auto alice = budget.account_of(client_named("alice"), true);
  const std::array seats{alice->take_seat(), alice->take_seat()};
  CHECK(refusal([&] { alice->take_seat(); }).starts_with("429 too_many_user_connections"));
  CHECK(refusal([&] { budget.account_of(client_named("bob"), true)->take_seat(); }) == "accepted");
}

TEST_CASE("shares: a user's is kept while something is charged to it") {
  Shares<Quota> shares;
  const Charge charge(*shares.of("alice"), 7);
  const std::weak_ptr<Quota> idle = shares.of("bob");
  for (int i = 0; i < 2000; ++i) shares.of(std::to_string(i));
  CHECK(shares.of("alice")->used() == 7);
  CHECK(idle.expired());
}

TEST_CASE("rooms: one user's many rooms give way before another's larger one, but a backend's do not") {
  Limits limits;
  limits.history_bytes = 8000;
  limits.user_rooms = 10;
  RoomSizes sizes(limits);
  sizes.add(1, "team", 1500);
  for (RoomSizes::Key room = 10; room < 20; ++room) sizes.add(room, "greedy", 400 + room);
  CHECK(sizes.next_to_give_way() == 19);
  sizes.resize(19, 0);
  CHECK(sizes.next_to_give_way() == 18);
  CHECK(sizes.bytes() == 1500 + 9 * 414);
  sizes.add(20, "greedy", 1);
  CHECK(sizes.opened_by("greedy") == 11);
  CHECK(sizes.next_to_give_way() == 1);
}

TEST_CASE_FIXTURE(ShardFixture, "subscriptions: they count as stored bytes, within a user's share and half of all") {
  limits.stored_bytes = 80 * kib;
  const auto subscribe_until_refused = [this](const std::string& user) {
    for (int i = 0;; ++i) {
      const std::string topic = fmt::format("{}-{}-{}", user, i, std::string(200, 'x'));
      auto outcome = refusal([&] { change({user, {}}, TopicChange::Kind::add, topic); });
      if (outcome != "accepted") return outcome;
    }
  };
  CHECK(subscribe_until_refused("alice").starts_with("400 too_many_subscriptions"));
  CHECK(quotas.stored_bytes.used() > 8 * kib);
  CHECK(quotas.stored_bytes.used() <= 10 * kib);

  request.topics = topic_set({std::string(250, 'y'), std::string(250, 'z')});
  CHECK(refusal([this] { connect(alices("second")); }).starts_with("400 too_many_subscriptions"));
  CHECK(devices() == "default");

  for (const char* user : {"b", "c", "d"}) CHECK(subscribe_until_refused(user).starts_with("400"));
  CHECK(subscribe_until_refused("e").starts_with("503 store_full"));
  request.topics = topic_set({"fewer"});
  CHECK(refusal([this] { connect(alices("default")).disconnect(); }) == "accepted");

  pass(limits.device_ttl);
  CHECK(quotas.stored_bytes.used() == 0);
}

TEST_CASE_FIXTURE(ShardFixture, "subscriptions: many stop where low messages do, and a few leave room for high ones") {
  limits.stored_bytes = 8 * mib;
  int serial = 0;
  const auto subscribe = [&](const std::string& user) {
    const std::string topic = fmt::format("{}-{}", ++serial, std::string(200, 'x'));
    return refusal([&] { change({user, {}}, TopicChange::Kind::add, topic); });
  };
  const Charge messages(quotas.stored_bytes, 7 * mib);
  while (subscribe("alice") == "accepted") continue;
  CHECK(subscribe("alice").starts_with("503 store_full"));
  CHECK(quotas.subscription_bytes.used() > 60 * kib);
  CHECK(quotas.subscription_bytes.used() <= 64 * kib);

  while (subscribe(std::to_string(serial)) == "accepted") continue;
  CHECK(quotas.stored_bytes.used() > limits.stored_bytes / 100 * 94);
  CHECK(quotas.stored_bytes.used() <= limits.stored_bytes / 20 * 19 + SubscriptionCost().with({std::string(210, 'x')}));
  request.topics = topic_set({"fewer"});
  CHECK(refusal([this] { connect(alices("default")).disconnect(); }) == "accepted");
}

TEST_CASE_FIXTURE(ShardFixture, "mailboxes: each one's copy of a dedup key is charged, until the message leaves") {
  for (const char* device : {"phone", "tab"}) {
    request.topics = topic_set({"orders"});
    connect(alices(device));
  }
  for (int i = 0; i < 2; ++i) publish({.label = "status", .topic = "orders", .dedup_key = std::string(200, 'k')});
  CHECK(quotas.mailbox_bytes.used() > 2 * 200);
  CHECK(quotas.mailbox_bytes.used() < 4 * 200);
  pass(default_ttl);
  CHECK(quotas.mailbox_bytes.used() == 0);
}

TEST_CASE_FIXTURE(ShardFixture, "room: a burst is refused for its connected subscribers, and not for offline ones") {
  limits.stored_bytes = 100 * kib;
  const std::vector<Publication> burst(100, {Sample{.label = "m", .topic = "news/today"}.make(1, now), {}, {}});
  const auto fits = [&] { return !Reservation(quotas).add(burst, limits); };
  for (int i = 0; i < 50; ++i) change({std::to_string(i), {}}, TopicChange::Kind::add, "news");
  CHECK(fits());
  {
    Reservation first(quotas);
    while (!first.add(burst, limits)) continue;
    CHECK_FALSE(fits());
  }
  for (int i = 0; i < 50; ++i) connect({std::to_string(i), {}});
  CHECK_FALSE(fits());
  for (Client& client : clients) client.disconnect();
  CHECK(fits());
}

struct HalfFullFixture : ShardFixture {
  HalfFullFixture() { limits.stored_bytes = 400 * kib; }

  /// Each takes 10 KiB, since its label is its type too.
  void publish_large(const char* topic, int count) {
    for (int i = 0; i < count; ++i) publish({.label = std::string(5 * kib, 'x'), .topic = topic});
  }

  /// How many messages each device has once the sweep has come.
  std::string pending() {
    pass(std::chrono::seconds(1));
    std::string counts;
    for (const auto& device : report().devices) append_word(counts, std::to_string(device.pending_count));
    return counts;
  }

  Charge others{quotas.stored_bytes, 200 * kib};
};

TEST_CASE_FIXTURE(HalfFullFixture, "share: a subscriber's largest mailboxes give way with a gap, if room is scarce") {
  for (const char* name : {"a", "b", "quiet"}) change(alices(name), TopicChange::Kind::add, name);
  others.resize(0);
  publish_large("quiet", 2);
  for (const char* topic : {"a", "b"}) publish_large(topic, 10);
  CHECK(pending() == "10 10 2");

  others.resize(200 * kib);
  publish_large("a", 1);
  CHECK(pending() == "3 3 2");
  CHECK(connect(alices("b")).take_all().starts_with("1:gap/overflow 2:x"));
  CHECK(connect(alices("quiet")).take_all().starts_with("1:x"));
}

TEST_CASE_FIXTURE(HalfFullFixture, "share: a message counts once for all devices, and one to the user not at all") {
  for (const char* name : {"a", "b", "c"}) change(alices(name), TopicChange::Kind::add, "news");
  publish_large("", 10);
  publish_large("news", 9);
  CHECK(pending() == "19 19 19");
}

TEST_CASE_FIXTURE(HalfFullFixture, "share: the copies of dedup keys count") {
  for (int i = 0; i < 32; ++i) {
    request.topics = topic_set({"orders"});
    connect(alices(std::to_string(i)));
  }
  for (int i = 0; i < 20; ++i) publish({.label = "1", .topic = "orders", .dedup_key = fmt::format("{:200}", i)});
  CHECK(quotas.stored_bytes.used() > 400 * kib);
  CHECK(pending().starts_with("6 6"));
  CHECK(quotas.stored_bytes.used() < 300 * kib);
}

}  // namespace
}  // namespace ramen::test
