#include "run.hpp"

#include <limits>

#include "gateway.hpp"
#include "lookups.hpp"
#include "volatiles.hpp"

namespace ramen::test::simulation {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t ticks_in_a_second = 10;
constexpr std::size_t all = std::numeric_limits<std::size_t>::max();

Limits some_limits(World& world) {
  Limits limits;
  // A gap excuses any loss before it, so half of the histories have no overflow to hide behind.
  if (world.dice.one_in(2)) {
    limits.mailbox_messages = 1 + world.dice.below(8);
    limits.mailbox_bytes = 16 * kib;
  }
  if (world.dice.one_in(3)) limits.payload_cache_bytes = world.dice.below(16);
  if (world.dice.one_in(2)) limits.topic_messages = 1 + world.dice.below(4);
  world.note("history", "{} messages in a mailbox, {} in a topic, {} bytes in the cache", limits.mailbox_messages,
             limits.topic_messages, limits.payload_cache_bytes);
  return limits;
}

class History {
 public:
  History(World& world, Disk& disk)
      : world_(world), dice_(world.dice), limits_(some_limits(world)), gateway_(world, disk, limits_) {}

  void take_random_steps();

  /// With the faults over, every device must get all that it is owed, and in the end the gateway must hold nothing.
  void finish();

 private:
  struct Step {
    std::size_t weight;
    std::function<void(Client&)> take;
  };

  Node& node() { return gateway_.node(); }
  std::vector<Step> steps();
  std::size_t some() { return dice_.one_in(2) ? all : 1 + dice_.below(2); }
  std::optional<TopicSet> some_topics();
  TopicSet any_topics();
  std::optional<Replay> some_replay(std::size_t replay_odds);
  Token some_token() { return dice_.one_in(token_odds_) ? Token(any_topics()) : Token(); }
  void change_grants(Client& client, TopicChange::Kind kind);
  void reconnect(Client& client);
  void race_withdrawal(Client& client);
  void drain(Client& client);
  void lose_backlog(Client& client);
  void race_catching_up(Client& client);
  void outlast_updates(Client& client);
  void gain(Client& client, const std::string& topic);
  void race_gain(Client& client);
  void outlast_retention(Client& client);
  void send_volatile(Client& client);
  void checkpoint();
  void check_nothing_owed();
  void check_nothing_pending();
  void check_nothing_held();

  World& world_;
  Dice& dice_;
  Limits limits_;
  Gateway gateway_;
  std::size_t token_odds_ = dice_.one_in(3) ? 3 : 1000;

  /// It makes the gateway give fallbacks, and perhaps receipts, which keep messages in logs after they have left.
  DeviceKey auditor_{"auditor", {}};
  bool is_audited_ = false;
};

std::vector<History::Step> History::steps() {
  using Kind = TopicChange::Kind;
  const auto any_shard = [this] { return dice_.below(node().shards()); };
  const auto connect = [this](Client& client) {
    if (!client.connected()) reconnect(client);
  };
  // Each history makes its own choice of what is rare and what is common: some bugs need a fault, others its absence.
  const auto often = [this](std::size_t weight) { return weight * (1 + dice_.below(3)); };
  const auto maybe = [this](std::size_t weight) { return weight * dice_.below(4); };
  const auto seldom = [this](std::size_t weight) { return dice_.one_in(4) ? weight : 0; };
  const std::size_t going_back = seldom(4);
  const std::size_t failing = seldom(4);
  const std::size_t granting = maybe(3);
  const std::size_t withdrawing = maybe(3);
  const std::size_t retaining = gateway_.retains() ? 1 : 0;
  return {
      {often(25), [this](Client&) { gateway_.publish(); }},
      {often(50), [this, any_shard](Client&) { node().turn(any_shard()); }},
      {often(25), [this](Client&) { gateway_.commit(); }},
      {often(10), [this, any_shard](Client&) { gateway_.tick(any_shard(), ticks_in_a_second); }},
      {maybe(8), [this](Client&) { gateway_.pass(dice_.one_in(3) ? 2s : 500ms); }},
      {maybe(8), [this](Client&) { gateway_.settle(); }},
      {maybe(3), [this](Client&) { checkpoint(); }},
      {maybe(3), [this](Client&) { gateway_.crash(); }},
      {maybe(1), [this](Client&) { gateway_.stop(true); }},
      {going_back * 2, [this](Client&) { gateway_.back_up(); }},
      {going_back, [this](Client&) { gateway_.go_back(); }},
      {seldom(8), [this](Client&) { gateway_.damage_payload(); }},
      {failing, [this](Client&) { gateway_.set_failing(true); }},
      {failing * 3, [this](Client&) { gateway_.set_failing(false); }},
      {maybe(4), [this](Client& client) { inspect(world_, node(), gateway_.user_of(client), client.key()); }},
      {seldom(6), [this](Client& client) { forget(world_, node(), gateway_.user_of(client), client.key()); }},
      {withdrawing * 2, [this](Client&) { gateway_.withdraw(); }},
      {withdrawing / 2, [this](Client& client) { race_withdrawal(client); }},
      {granting, [this](Client& client) { change_grants(client, Kind::add); }},
      {granting, [this](Client& client) { change_grants(client, Kind::remove); }},
      {seldom(2), [this](Client& client) { gateway_.erase(gateway_.user_of(client)); }},
      {maybe(3), [this](Client& client) { look_up(world_, node(), gateway_.user_of(client)); }},
      {maybe(2), [this](Client&) { gateway_.look_up_recent(); }},
      {seldom(8), [this](Client& client) { send_volatile(client); }},

      {retaining * maybe(8), [this](Client&) { gateway_.publish(dice_.pick(topic_names)); }},
      {retaining * maybe(2), [this](Client&) { gateway_.list_retained(dice_.pick(topic_names)); }},
      {retaining * maybe(5), [this](Client& client) { gain(client, dice_.pick(topic_names)); }},
      {retaining * maybe(3), [this](Client& client) { race_gain(client); }},
      {retaining * maybe(1), [this](Client& client) { outlast_retention(client); }},

      {often(12), connect},
      {maybe(3), [this](Client& client) { lose_backlog(client); }},
      {maybe(3), [this](Client& client) { race_catching_up(client); }},
      {maybe(2), [this](Client& client) { outlast_updates(client); }},
      {maybe(6), [this](Client& client) { drain(client); }},
      {often(40), [this](Client& client) { client.write(some()); }},
      {often(25), [this](Client& client) { client.handle(some()); }},
      {maybe(20), [](Client& client) { client.send_ack(); }},
      {often(15), [this](Client& client) { client.deliver_ack(node()); }},
      {maybe(2), [](Client& client) { client.lose_ack(); }},
      {often(5), [](Client& client) { client.cut(); }},
      {maybe(10), [](Client& client) { client.disconnect(); }},
      {maybe(4), [this](Client& client) { reconnect(client); }},
      {maybe(2), [](Client& client) { client.restart_at_zero(); }},
      {seldom(6), [this](Client& client) { client.renew(node(), any_topics()); }},
      {seldom(3), [this](Client& client) { client.connect_with_foreign_number(node()); }},
      {seldom(4), [this](Client& client) { client.connect_with_foreign_epoch(node()); }},
      {maybe(8), [this](Client& client) { client.change_topics(node(), Kind::add, dice_.pick(topic_names)); }},
      {maybe(5), [this](Client& client) { client.change_topics(node(), Kind::remove, dice_.pick(topic_names)); }},
  };
}

void History::take_random_steps() {
  is_audited_ = !dice_.one_in(5);
  if (is_audited_) {
    const char* topic = dice_.one_in(3) ? "$events" : "$events/unacked";
    node().store_of(auditor_.user).change_topics({auditor_, TopicChange::Kind::add, topic}, [](const auto&) {});
    gateway_.settle();
  }
  const std::vector<Step> kinds = steps();
  std::vector<const Step*> lots;
  for (const Step& step : kinds) lots.insert(lots.end(), step.weight, &step);
  const std::size_t length = dice_.pick(std::array<std::size_t, 5>{50, 100, 150, 200, 400});
  // Devices come into play one by one, so that messages wait for them.
  auto& clients = gateway_.clients();
  const std::size_t steps_between_devices = 1 + dice_.below(length / clients.size() / 2);
  for (std::size_t i = 0; i < length; ++i) {
    Client& client = clients[dice_.below(std::min(clients.size(), 1 + i / steps_between_devices))];
    lots[dice_.below(lots.size())]->take(client);
    gateway_.follow();
  }
}

std::optional<TopicSet> History::some_topics() {
  return dice_.one_in(4) ? std::optional(any_topics()) : std::nullopt;
}

TopicSet History::any_topics() {
  TopicSet topics;
  for (std::size_t count = dice_.below(3); count > 0; --count) topics.add(dice_.pick(topic_names));
  if (dice_.one_in(8)) topics.add(root_topic);
  return topics;
}

void History::reconnect(Client& client) {
  const Token token = some_token();
  const auto replay = some_replay(8);
  client.connect(node(), some_topics(), token, replay);
}

std::optional<Replay> History::some_replay(std::size_t replay_odds) {
  return gateway_.retains() && dice_.one_in(replay_odds) ? std::optional(gateway_.some_replay()) : std::nullopt;
}

/// In any of the ways.
void History::gain(Client& client, const std::string& topic) {
  using Kind = TopicChange::Kind;
  if (dice_.one_in(6)) return simulation::change_grants(world_, node(), gateway_.user_of(client), Kind::add, topic);
  if (dice_.one_in(3)) client.change_topics(node(), Kind::remove, topic);
  const auto replay = some_replay(3);
  dice_.one_in(3) ? client.connect(node(), TopicSet({topic}), {}, replay)
                  : client.change_topics(node(), Kind::add, topic, replay);
}

void History::change_grants(Client& client, TopicChange::Kind kind) {
  simulation::change_grants(world_, node(), gateway_.user_of(client), kind, dice_.pick(topic_names));
}

/// Writes until the gateway has no more for the client, however often it must read payloads for that.
void History::drain(Client& client) {
  const auto write_all = [&] {
    do {
      gateway_.settle();
      client.write(all);
    } while (!node().is_idle());
  };
  write_all();
  // A read or a save that has failed is tried again at a tick.
  for (int retries = node().has_failed() ? 2 : 0; retries > 0; --retries) {
    gateway_.tick_all(1);
    write_all();
  }
}

void History::checkpoint() {
  const Moment began_at = world_.moment();
  gateway_.tick_all(ticks_in_a_second);
  gateway_.settle();
  if (is_audited_ && !node().has_failed()) gateway_.check_fallbacks(began_at);
}

/// A backlog is sent and lost, more is published, and the process ends just after the client has got the first of it.
/// That is where numbers are overtaken and sent messages dropped, and single steps seldom line up so.
void History::lose_backlog(Client& client) {
  client.connect(node(), std::nullopt);
  gateway_.publish();
  drain(client);
  client.cut();
  for (std::size_t count = 1 + dice_.below(3); count > 0; --count) gateway_.publish();
  gateway_.settle();
  if (dice_.one_in(2)) checkpoint();
  if (!dice_.one_in(4)) {
    client.connect(node(), std::nullopt);
    gateway_.settle();
    client.write(1);
    client.handle(1);
  }
  if (dice_.one_in(3)) {
    gateway_.crash();
  } else if (dice_.one_in(2)) {
    gateway_.stop(false);
  }
  if (dice_.one_in(3)) return;
  client.connect(node(), std::nullopt);
  drain(client);
  client.handle(all);
}

/// What the client has been sent is withdrawn, with the end of its connection or of the process on either side.
void History::race_withdrawal(Client& client) {
  const auto interrupt = [&] {
    if (dice_.one_in(3)) client.disconnect();
    if (dice_.one_in(3)) checkpoint();
    if (dice_.one_in(3)) dice_.one_in(2) ? gateway_.crash() : gateway_.stop(false);
  };
  gateway_.publish();
  client.connect(node(), std::nullopt);
  drain(client);
  interrupt();
  for (std::size_t count = 1 + dice_.below(4); count > 0; --count) gateway_.withdraw();
  gateway_.settle();
  interrupt();
}

/// The client connects while one batch is in its logs, one in its loop's inbox, and one on its way to the disk.
void History::race_catching_up(Client& client) {
  client.disconnect();
  for (int batch = 0; batch < 3; ++batch) {
    gateway_.commit();
    if (batch == 2) break;
    gateway_.publish();
    for (std::size_t shard = 0; shard < node().shards(); ++shard) node().turn(shard);
    gateway_.follow();
  }
  gateway_.publish();
  client.connect(node(), some_topics());
}

/// The client is away while messages replace each other and expire, and the logs are then rebuilt from the disk.
void History::outlast_updates(Client& client) {
  client.change_topics(node(), TopicChange::Kind::add, dice_.pick(topic_names));
  client.disconnect();
  for (std::size_t count = 2 + dice_.below(4); count > 0; --count) gateway_.publish();
  gateway_.settle();
  gateway_.pass(1s * static_cast<int>(dice_.below(6)));
  checkpoint();
  dice_.one_in(2) ? gateway_.crash() : gateway_.stop(false);
}

/// The client gains a topic whose retained messages are ahead of the client's loop, and while more are on their way.
void History::race_gain(Client& client) {
  const std::string topic = dice_.pick(topic_names);
  for (int batch = 0; batch < 2; ++batch) {
    gateway_.commit();
    gateway_.publish(topic);
    if (dice_.one_in(4)) gateway_.withdraw();
    for (std::size_t shard = 0; shard < node().shards(); ++shard) node().turn(shard);
    gateway_.follow();
  }
  gateway_.publish(topic);
  world_.note("race gain", "in the next commit");
  gateway_.commit([&] { gain(client, dice_.one_in(3) ? topic.substr(0, 1) : topic); });
}

/// The topic lets go of what the client has gained, and the process may end before the client has been sent it.
void History::outlast_retention(Client& client) {
  const std::string topic = dice_.pick(topic_names);
  gateway_.publish(topic);
  gateway_.settle();
  if (dice_.one_in(2)) checkpoint();
  gain(client, topic);
  for (std::size_t count = dice_.below(4); count > 0; --count) gateway_.publish(topic);
  gateway_.settle();
  if (dice_.one_in(2)) checkpoint();
  if (dice_.one_in(2)) gateway_.crash();
}

void History::send_volatile(Client& client) {
  broadcast(world_, node(), client.key().user);
  if (dice_.one_in(2)) drain(client);
}

void History::finish() {
  gateway_.set_failing(false);
  gateway_.settle();
  for (Client& client : gateway_.clients()) client.connect(node(), std::nullopt);
  for (Client& client : gateway_.clients()) {
    drain(client);
    require(client.caught_up(), "a connection was never opened");
    client.handle(all);
    client.connect(node(), std::nullopt);
  }
  check_nothing_owed();
  check_nothing_pending();
  check_nothing_held();
}

/// Every fallback comes, and every fate is known.
void History::check_nothing_owed() {
  gateway_.pass(4s);
  checkpoint();
  if (std::exchange(is_audited_, false)) gateway_.check_fallbacks(world_.moment());
  node().store_of(auditor_.user).forget(auditor_.user, auditor_.id(), [](const auto&) {});
  look_up(world_, node(), gateway_.user_of(gateway_.clients().front()));
  gateway_.settle();
}

void History::check_nothing_pending() {
  // What has expired unclaimed is counted until it is swept.
  gateway_.pass(1s);
  gateway_.tick_all(1);
  StoreStats stats;
  for (std::size_t shard = 0; shard < node().shards(); ++shard) node().store(shard).add_stats(stats);
  require(stats.mailboxes.pending == 0, "{} messages are pending after all were acknowledged", stats.mailboxes.pending);
  if (dice_.one_in(2)) return;
  const std::size_t messages = gateway_.count_stored().messages;
  const std::size_t kept = gateway_.most_kept();
  require(messages <= kept, "the store keeps {} messages that no one needs", messages - kept);
}

/// Each device is forgotten, by an operator or by time, and some have been left a backlog.
void History::check_nothing_held() {
  for (Client& client : gateway_.clients()) client.disconnect();
  gateway_.publish();
  gateway_.settle();
  for (Client& client : gateway_.clients()) {
    if (dice_.one_in(2)) forget(world_, node(), gateway_.user_of(client), client.key());
    UserModel& user = gateway_.user_of(client);
    if (user.routing().grants().list().empty()) continue;
    // Grants never lapse.
    dice_.one_in(2) ? gateway_.erase(user)
                    : simulation::change_grants(world_, node(), user, TopicChange::Kind::remove, "*");
  }
  // A sweep may leave work for the next.
  for (const Duration time : {limits_.device_ttl, Duration(1h), Duration(2s)}) {
    gateway_.pass(time);
    checkpoint();
  }
  const Quotas& quotas = node().quotas();
  for (const auto& [name, quota] : {std::pair{"stored bytes", &quotas.stored_bytes},
                                    {"header bytes", &quotas.header_bytes},
                                    {"cached bytes", &quotas.cached_bytes},
                                    {"subscription bytes", &quotas.subscription_bytes},
                                    {"volatile bytes", &quotas.volatile_bytes},
                                    {"devices", &quotas.devices}}) {
    require(quota->used() == 0, "{} {} are charged in the end", quota->used(), name);
  }
  const auto [messages, records] = gateway_.count_stored();
  require(messages == 0 && records == 0, "the store keeps {} messages and {} records in the end", messages, records);
}

}  // namespace

void run(World& world, Disk& disk) {
  History history(world, disk);
  history.take_random_steps();
  history.finish();
}

}  // namespace ramen::test::simulation
