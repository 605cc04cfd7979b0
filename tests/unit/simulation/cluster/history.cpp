#include "history.hpp"

#include <fmt/ranges.h>

#include "clerk.hpp"
#include "deployment.hpp"
#include "fallbacks.hpp"
#include "revoker.hpp"

namespace ramen::test::simulation::cluster {
namespace {

/// A hold on it has the gateways give receipts, as a trigger's would.
constexpr const char* events_log = "topic:$events";

/// Granted often, and held by others all along, so that its log takes messages whatever is taken back.
constexpr const char* busy_topic = "a";

/// The value of a text field of an event.
std::string field_of(std::string_view json, std::string_view field) {
  const std::string opening = fmt::format(R"("{}":")", field);
  const std::size_t at = json.rfind(opening);
  if (at == std::string_view::npos) return {};
  json.remove_prefix(at + opening.size());
  return std::string(json.substr(0, json.find('"')));
}

Faults choose_faults(Timeline& timeline) {
  Faults faults;
  const std::array<std::pair<const char*, bool*>, 9> all{{{"slow links", &faults.slow_links},
                                                          {"failed calls", &faults.failed_calls},
                                                          {"cut lines", &faults.cut_lines},
                                                          {"long cuts", &faults.long_cuts},
                                                          {"silent losses", &faults.silent_losses},
                                                          {"pauses", &faults.pauses},
                                                          {"kills", &faults.kills},
                                                          {"failovers", &faults.failovers},
                                                          {"data losses", &faults.data_losses}}};
  for (std::size_t count = timeline.dice.pick(std::array{0U, 1U, 1U, 2U, 5U}); count > 0; --count) {
    const auto [name, is_chosen] = timeline.dice.pick(all);
    *is_chosen = true;
    timeline.note("fault", "{}", name);
  }
  return faults;
}

class History {
 public:
  explicit History(World& world);
  ~History();
  History(const History&) = delete;
  History& operator=(const History&) = delete;

  void act();
  void come_to_rest();
  void check_at_rest();
  void come_late();
  void expire_all();

 private:
  void hold_for_others(bool holds);

  void step();
  void step_for_user();
  void change_grants();
  void race_gain(Client& client);
  std::optional<AskedReplay> some_replay(std::size_t odds);
  void watch();
  TopicSet some_topics();
  void on_append(const std::string& log, const Message& message);
  void await_answers();
  void connect_all();
  void skip(Duration time);

  Timeline timeline_;
  Faults faults_ = choose_faults(timeline_);  ///< They begin once the gateways have started.
  Deployment deployment_{timeline_, faults_.failovers};
  Backend backend_{timeline_, deployment_.gateways};
  Courses courses_{timeline_};
  Scene scene_{timeline_, deployment_.gateways, deployment_.redis, backend_,
               courses_,  deployment_.limits,   deployment_.losses};
  std::deque<Person> people_;
  std::vector<std::reference_wrapper<Client>> clients_;
  std::size_t active_ = 0;  ///< How many of those have begun.
  Clerk clerk_{scene_, people_};
  Fallbacks fallbacks_{scene_, people_};
  Revoker revoker_{scene_};
  bool withdraws_ = timeline_.dice.one_in(2);
  bool grants_ = timeline_.dice.one_in(3);
  bool has_only_grants_ = grants_ && timeline_.dice.one_in(2);  ///< A device's own topics would hide most of them.
  bool erases_ = timeline_.dice.one_in(6);
  bool forgets_ = timeline_.dice.one_in(4);
  std::size_t switch_odds_ = timeline_.dice.pick(std::array{1U, 2U, 10U});
};

History::History(World& world) : timeline_(world) {
  const std::array<DeviceName, 3> names{{{"phone", "rides"}, {"tablet", "rides"}, {"phone", "eats"}}};
  for (const char* user : backend_.users()) {
    Person& person = people_.emplace_back(scene_, user, std::span(names).first(1 + world.dice.below(names.size())));
    clients_.insert(clients_.end(), person.clients.begin(), person.clients.end());
  }
  active_ = world.dice.one_in(3) ? 1 + world.dice.below(clients_.size()) : clients_.size();
  deployment_.on_killed = [this](const Gateway& gateway) {
    for (Client& client : clients_) client.on_killed(gateway);
  };
  for (Primary& primary : deployment_.redis.primaries)
    primary.on_append = [this](const std::string& log, const Message& message) { on_append(log, message); };
  deployment_.on_data_lost = [this] { hold_for_others(true); };
  hold_for_others(true);
  timeline_.run_for(200ms);
  timeline_.faults = faults_;
}

/// Tasks hold messages that are charged to the gateways.
History::~History() {
  for (Gateway& gateway : deployment_.gateways.all) deployment_.kill(gateway);
  timeline_.clear();
}

void History::hold_for_others(bool holds) {
  std::vector<std::string> logs{events_log};
  if (has_only_grants_) logs.push_back(shared::topic_log(busy_topic));
  for (const std::string& log : logs) {
    Primary& primary = deployment_.redis.primary_of(log);
    const Stamp stamp{timeline_.world.now, 1};
    holds ? void(primary.hold(log, stamp, "auditor", 1)) : primary.unhold(log, stamp, "auditor", 1);
  }
}

void History::on_append(const std::string& log, const Message& message) {
  if (log == shared::revocations_log) return;
  if (message.is_note()) {
    const Posted& noted = backend_.posted_as(message.id);
    courses_.of(noted, std::string(shared::subject_of(log))).is_noted = true;
    return timeline_.note("note", "of m{} to {} at {}", noted.index, log, message.position);
  }
  if (log != events_log) return timeline_.note("append", "m{} to {} at {}", message.type(), log, message.position);
  const std::string_view json = message.json();
  if (message.type() == "unacked") {
    return fallbacks_.on_event(backend_.posted().at(std::stoul(field_of(json, "type"))),
                               *std::ranges::find(people_, field_of(json, "user"), &Person::name), message.id);
  }
  const auto fate = std::ranges::find(fate_names, message.type());
  if (fate == fate_names.end()) return;
  const DeviceKey key{field_of(json, "user"), {field_of(json, "device"), field_of(json, "app")}};
  const Posted& posted = backend_.posted().at(std::stoul(field_of(json, "type")));
  timeline_.note("receipt", "m{} {} for {}'s {}/{}", posted.index, *fate, key.user, key.name.device, key.name.app);
  for (Client& client : clients_) {
    if (client.promises.key.user == key.user && client.promises.key.name == key.name)
      client.promises.on_receipt(posted, static_cast<Fate>(fate - fate_names.begin()));
  }
}

TopicSet History::some_topics() {
  TopicSet topics;
  if (has_only_grants_) return topics;
  for (std::size_t count = timeline_.dice.below(4); count > 0; --count) topics.add(timeline_.dice.pick(held_topics));
  return topics;
}

void History::step() {
  Dice& dice = timeline_.dice;
  if (active_ < clients_.size() && dice.one_in(30)) ++active_;
  if (dice.one_in(6)) step_for_user();
  Client& client = clients_[dice.below(active_)];
  const bool switches = dice.one_in(switch_odds_);
  const std::size_t roll = dice.below(100);
  if (roll < 8 && backend_.retains()) return race_gain(client);
  if (roll < 40) return backend_.publish();
  if (roll < 52) return client.connect(switches ? std::optional(some_topics()) : std::nullopt, some_replay(6));
  if (roll < 66) return client.ack();
  if (roll < 70) return client.leave();
  if (roll < 78 && has_only_grants_) return change_grants();
  if (roll < 75 && switches)
    return client.change_topics(TopicChange::Kind::add, dice.pick(held_topics), some_replay(3));
  if (roll < 78 && switches) return client.change_topics(TopicChange::Kind::remove, dice.pick(held_topics));
  if (roll >= 78 && roll < 81) return client.report();
  if (roll == 81 && forgets_) return client.forget();
  if (roll >= 82) deployment_.disturb();
}

std::optional<AskedReplay> History::some_replay(std::size_t odds) {
  if (!backend_.retains() || !timeline_.dice.one_in(odds)) return std::nullopt;
  return AskedReplay{timeline_.dice.one_in(2) ? backend_.pick_recent() : nullptr};
}

/// Publishes on a topic, or ends one of its messages, while the device gains it. A gain takes a few round trips, and
/// 100 ms more if it widens.
void History::race_gain(Client& client) {
  Dice& dice = timeline_.dice;
  const Posted* recent = dice.one_in(2) ? backend_.pick_recent() : nullptr;
  const std::string topic = recent && !dice.one_in(3) ? recent->draft.topic : dice.pick(held_topics);
  const Duration span = dice.pick(std::array{10ms, 60ms, 250ms});
  const auto soon = [this, span](Task task) { timeline_.after(timeline_.up_to(span), std::move(task)); };
  if (recent && withdraws_ && dice.one_in(2)) {
    soon([this, recent] { clerk_.withdraw(*recent); });
  } else if (recent && !recent->draft.dedup_key.empty()) {
    soon([this, recent] { backend_.replace(*recent); });
  }
  for (std::size_t count = 1 + dice.below(2); count > 0; --count)
    soon([this, topic] { backend_.publish_below(topic); });
  timeline_.run_for(timeline_.up_to(span / 2));
  if (has_only_grants_) return std::ranges::find(people_, client.promises.key.user, &Person::name)->grant(topic);
  if (dice.one_in(3)) return client.connect(TopicSet({topic}), some_replay(3));
  client.change_topics(TopicChange::Kind::add, topic, some_replay(2));
}

void History::change_grants() {
  Dice& dice = timeline_.dice;
  Person& person = people_[dice.below(people_.size())];
  if (dice.one_in(2)) return person.grant(dice.one_in(2) ? busy_topic : dice.pick(held_topics));
  if (dice.one_in(2)) return person.take_back(dice.pick(held_topics));
  const Gateway* holder = person.clients[dice.below(person.clients.size())].gateway();
  const bool is_isolated = holder && deployment_.isolate(*holder);
  person.take_back("*", [this] { backend_.publish_on(busy_topic); });
  // Another grant would excuse whatever that holder sends when it is back.
  if (is_isolated && dice.one_in(2)) timeline_.run_for(5s);
}

void History::step_for_user() {
  Dice& dice = timeline_.dice;
  Person& person = people_[dice.below(people_.size())];
  const std::size_t roll = dice.below(20);
  if (deployment_.has_revocations && dice.one_in(2)) revoker_.revoke();
  if (roll < 8 && withdraws_) return clerk_.withdraw();
  if (roll >= 8 && roll < 16 && grants_) return change_grants();
  if (roll == 16 && erases_) return person.erase();
  if (roll == 17) return clerk_.list(person);
  if (roll > 17) clerk_.look_up();
}

/// What is promised by a time.
void History::watch() {
  revoker_.check_current();
  if (timeline_.is_quick && !timeline_.faults.any()) fallbacks_.check_arrivals(1s);
  if (!timeline_.is_calm) timeline_.after(100ms, [this] { watch(); });
}

/// Steps come in bursts, so that requests meet, with lulls between them for timeouts and expiry.
void History::act() {
  Dice& dice = timeline_.dice;
  watch();
  for (Client& client : std::span(clients_).first(active_)) {
    if (!dice.one_in(3)) client.connect(some_topics());
  }
  for (std::size_t steps = dice.pick(std::array{20U, 60U, 150U}); steps > 0; --steps) {
    timeline_.run_for(timeline_.up_to(dice.one_in(15) ? 2000ms : dice.pick(std::array{2ms, 20ms, 150ms})));
    step();
  }
}

void History::await_answers() {
  const Time deadline = timeline_.world.now + 2min;
  while (std::ranges::any_of(clients_, [](const Client& each) { return each.promises.interest.is_changing(); })) {
    require(timeline_.world.now < deadline, "a request was never answered");
    timeline_.run_for(200ms);
  }
}

void History::connect_all() {
  for (Client& client : clients_) {
    // A holder that has lost the letters of a takeover may have no cause to save for an hour.
    if (!client.gateway() || (timeline_.faults.silent_losses && !client.has_lease())) client.connect(std::nullopt);
    client.ack();
  }
  await_answers();
  timeline_.run_for(1500ms);
}

void History::come_to_rest() {
  const Faults& faults = timeline_.faults;
  timeline_.is_calm = true;
  timeline_.note("rest", "begins");
  timeline_.run_for(faults.any() ? Deployment::longest_fault + Deployment::lease : 1s);
  await_answers();
  timeline_.on_recovered();
  if (deployment_.has_revocations) deployment_.start_gateway();
  timeline_.run_for(600ms);
  // A gateway that was never told of a takeover finds out only at its next save.
  if (faults.failed_calls || faults.silent_losses || faults.kills || faults.takes_back()) {
    for (Client& client : clients_) client.close_left();
  }
  // A sweep for a gateway that was thought dead may yet end a connection.
  const auto is_connected = [](const Client& each) { return each.gateway() != nullptr; };
  for (int round = 0; round < (faults.any() ? 3 : 1) || (round < 6 && !std::ranges::all_of(clients_, is_connected));
       ++round)
    connect_all();
  // What each is now told of its topics must hold for these messages.
  for (Client& client : clients_) client.change_topics(TopicChange::Kind::read, "none");
  timeline_.run_for(1ms);
  await_answers();
  backend_.publish_to_all();
  for (const Person& person : people_) clerk_.list(person);
  timeline_.run_for(2s);
}

void History::check_at_rest() {
  for (const Client& client : clients_) {
    const Promises& promises = client.promises;
    require(client.gateway() && client.attached() == 1, "{} has {} connections at rest", promises.name,
            client.attached());
    require(client.has_lease(), "{} is connected to {}, which has no lease on it", promises.name,
            client.gateway()->name);
    promises.check_arrivals();
  }
  if (deployment_.has_revocations) revoker_.check_restored();
  fallbacks_.check_arrivals(5s);
  if (timeline_.faults.data_losses) return;
  for (const Person& person : people_) person.check_grants();
  // A message that found no device waits for the first, unless it expires.
  for (const Posted& message : backend_.posted()) {
    if (message.accepted_at == not_yet || message.draft.ttl != lasting_ttl) continue;
    for (const std::string& user : message.users) {
      const auto matches = [&](const Client& each) {
        return each.promises.key.user == user && message.is_addressed_to(each.promises.key);
      };
      const auto has_it = [&](const Client& each) { return matches(each) && each.promises.is_settled(message); };
      require(std::ranges::none_of(clients_, matches) || std::ranges::any_of(clients_, has_it),
              "no device of {} got m{}", user, message.index);
    }
  }
}

/// A new user's device gains a topic while it is offline. It has no past that could excuse a gap or a loss.
void History::come_late() {
  if (!backend_.retains()) return;
  const DeviceName name{"phone", "rides"};
  Client& client = clients_.emplace_back(people_.emplace_back(scene_, "carol", std::span(&name, 1)).clients.front());
  client.change_topics(TopicChange::Kind::add, timeline_.dice.pick(held_topics), some_replay(4));
  timeline_.run_for(1ms);
  await_answers();
  client.connect(std::nullopt);
  await_answers();
  timeline_.run_for(1s);
  client.promises.check_arrivals();
}

/// Nothing happens meanwhile, as if all machines had slept. Only a fault may leave a log off its agenda.
void History::skip(Duration time) {
  timeline_.world.now += time;
  if (timeline_.faults.any()) deployment_.schedule_overdue();
  timeline_.run_for(2s);
}

void History::expire_all() {
  for (Client& client : clients_) {
    client.leave();
    client.close_left();
  }
  timeline_.run_for(500ms);
  if (timeline_.dice.one_in(2)) backend_.publish();
  timeline_.run_for(500ms);
  for (Client& client : clients_) {
    if (timeline_.dice.one_in(3)) client.forget();
  }
  // Grants never lapse.
  for (Person& person : people_) {
    if (grants_) timeline_.dice.one_in(2) ? person.erase() : person.take_back(std::string(root_topic));
  }
  timeline_.run_for(2s);
  await_answers();
  for (int round = 0; round < 3; ++round) skip(lasting_ttl + 1min);
  for (const Client& client : clients_) client.promises.check_receipts();
  fallbacks_.check_arrivals(1s);
  hold_for_others(false);
  for (int round = 0; round < 3; ++round) skip(lasting_ttl + 1min);
  deployment_.check_empty();
}

}  // namespace

void run_history(World& world) {
  History history(world);
  history.act();
  history.come_to_rest();
  history.check_at_rest();
  history.come_late();
  history.expire_all();
}

}  // namespace ramen::test::simulation::cluster
