#include "gateway.hpp"

#include <algorithm>

#include "lookups.hpp"

namespace ramen::test::simulation {

Gateway::Gateway(World& world, Disk& disk, const Limits& limits)
    : world_(world), disk_(disk), limits_(limits), publisher_(world) {
  for (const char* name : publisher_.users()) {
    UserModel& user = users_.try_emplace(name, world, limits, retained_, name).first->second;
    for (const char* device : device_names) clients_.emplace_back(world, user, DeviceKey{name, {device}});
  }
  start_node();
}

void Gateway::look_up_recent() {
  const Published* message = publisher_.pick_recent();
  if (message && !message->topic.empty())
    look_up(world_, *node_, users_.begin()->second.routing(), *message, retained_.has(*message, world_.now));
}

void Gateway::list_retained(const std::string& topic) {
  look_up(world_, *node_, retained_, limits_, {topic, some_replay().after, 1000});
}

Replay Gateway::some_replay() {
  const Published* message = world_.dice.one_in(2) ? publisher_.pick_recent() : nullptr;
  if (!message) return {};
  return {world_.dice.one_in(10) ? MessageId{1, message->index} : message->id()};
}

void Gateway::commit(const std::function<void()>& meanwhile) {
  std::map<std::string_view, Moment> answered_until;
  for (auto& [name, user] : users_) answered_until[name] = node_->committed_until(name);
  const auto events = node_->commit([&] {
    retained_.sweep(world_.now);
    publisher_.tell_committed(retained_);
    meanwhile();
  });
  for (const auto& event : events) {
    const bool is_known = std::ranges::any_of(users_, [&](auto& each) {
      return each.second.fallbacks().add(*event, each.second.routing(), answered_until.at(each.first));
    });
    require(is_known, "no message has the fallback {}", event->json());
  }
  for (const auto& accepted : publisher_.take_accepted()) {
    const auto* recall = std::get_if<Recall>(&accepted);
    for (auto& [name, user] : users_)
      recall ? user.accept(*recall) : user.accept(*std::get<const Published*>(accepted));
  }
}

void Gateway::check_fallbacks(Moment moment) {
  for (auto& [name, user] : users_) user.fallbacks().check_none_missing(user.routing(), moment);
}

void Gateway::follow() {
  for (auto& [name, user] : users_) {
    if (node_->has_delivered(name)) user.deliver();
  }
}

void Gateway::settle() {
  for (bool busy = true; std::exchange(busy, false);) {
    commit();
    for (std::size_t shard = 0; shard < node_->shards(); ++shard) busy = node_->turn(shard) || busy;
    follow();
  }
}

void Gateway::pass(Duration time) {
  world_.now += time;
  world_.note("time", "{} ms", (world_.now - start) / std::chrono::milliseconds(1));
}

void Gateway::tick(std::size_t shard, std::size_t times) {
  world_.note("tick", "shard {}, {} times", shard, times);
  for (; times > 0; --times) node_->tick(shard);
  follow();
  for (auto& [name, user] : users_) {
    if (shard_of(name, node_->shards()) == shard) user.tick();
  }
}

void Gateway::tick_all(std::size_t times) {
  for (std::size_t shard = 0; shard < node_->shards(); ++shard) tick(shard, times);
}

void Gateway::damage_payload() {
  Published* message = publisher_.pick_recent();
  if (!message || !disk_.damage_payload(message->id())) return;
  world_.note("damage", "m{}", message->index);
  message->damaged = true;
}

void Gateway::set_failing(bool is_failing) {
  if (is_failing == is_failing_ || !disk_.set_failing(is_failing)) return;
  world_.note("disk", "{}", is_failing ? "fails" : "recovers");
  is_failing_ = is_failing;
}

void Gateway::back_up() {
  world_.note("back up", "what has been committed");
  disk_.back_up();
  backed_up_retained_ = retained_;
  backed_up_users_ = users_;
  for (auto& [name, user] : *backed_up_users_) user.crash(node_->committed_until(name));
}

void Gateway::crash() {
  end(false);
  start_node();
}

void Gateway::stop(bool may_crash) {
  end(try_to_stop(may_crash));
  start_node();
}

void Gateway::go_back() {
  if (!backed_up_users_) return;
  end(false);
  world_.note("go back", "to the last backup");
  disk_.restore();
  retained_ = backed_up_retained_;
  for (auto& [name, user] : users_) {
    user = backed_up_users_->at(name);
    user.go_back();
  }
  start_node();
}

Disk::Counts Gateway::count_stored() {
  require(try_to_stop(false), "a clean stop was not recorded");
  end(true);
  const Disk::Counts counts = disk_.counts();
  start_node();
  return counts;
}

/// In the order of the real process: connections close, each loop stops while the writer goes on, the file closes.
bool Gateway::try_to_stop(bool may_crash) {
  const auto crashes = [&] { return may_crash && world_.dice.one_in(10); };
  for (Client& client : clients_) client.disconnect();
  for (std::size_t shard = 0; shard < node_->shards(); ++shard) {
    node_->stop(shard);
    follow();
    if (world_.dice.one_in(2)) commit();
    if (crashes()) return false;
  }
  commit();
  return !crashes() && disk_.close(world_.now);
}

void Gateway::end(bool is_clean) {
  world_.note(is_clean ? "clean restart" : "crash", "the process ends");
  for (Client& client : clients_) client.on_node_end();
  publisher_.on_node_end();
  for (auto& [name, user] : users_) is_clean ? user.stop_cleanly() : user.crash(node_->committed_until(name));
  node_.reset();
}

void Gateway::start_node() {
  if (world_.dice.one_in(4)) pass(std::chrono::seconds(1));
  is_failing_ = false;
  retained_.restart();
  node_.emplace(world_, limits_, disk_, 1 + world_.dice.below(3));
}

std::size_t Gateway::most_kept() const {
  const std::vector<const Published*> retained = retained_.all_that_may_be_kept(world_.now);
  std::set<const Published*> kept(retained.begin(), retained.end());
  for (const auto& [name, user] : users_) {
    for (const Routing::Mail& mail : user.routing().mail()) {
      if (user.is_kept(mail) != Likelihood::no) kept.insert(mail.message);
    }
  }
  return kept.size();
}

}  // namespace ramen::test::simulation
