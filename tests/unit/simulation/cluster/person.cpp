#include "person.hpp"

#include <fmt/ranges.h>

namespace ramen::test::simulation::cluster {

Person::Person(const Scene& scene, std::string user, std::span<const DeviceName> devices)
    : name(std::move(user)), scene_(scene), timeline_(scene.timeline) {
  for (const DeviceName& device : devices) clients.emplace_back(scene, DeviceKey{name, device});
}

void Person::grant(const std::string& topic) {
  start(Interest::Change::Kind::grant, TopicSet({topic}), [this, topic](Gateway& gateway, const Finish& finish) {
    timeline_.note("grant", "{} to {}, {}", name, gateway.name, topic);
    gateway.store->change_grants({name, TopicChange::Kind::add, topic},
                                 [this, topic, finish](const Result<TopicSet>& grants) {
                                   require(!grants || grants->covers(topic), "{} was not granted {}", name, topic);
                                   finish(grants);
                                 });
  });
}

void Person::take_back(const std::string& topic, const Task& then) {
  start(Interest::Change::Kind::take_back, TopicSet({topic}),
        [this, topic, then](Gateway& gateway, const Finish& finish) {
          timeline_.note("take back", "{} to {}, {}", name, gateway.name, topic);
          gateway.store->change_grants(
              {name, TopicChange::Kind::remove, topic}, [this, topic, then, finish](const Result<TopicSet>& grants) {
                require(!grants || !grants->has(topic), "{} still has the grant {}", name, topic);
                finish(grants);
                if (grants && then) then();
              });
        });
}

void Person::erase() {
  start(Interest::Change::Kind::erase, {}, [this](Gateway& gateway, const Finish& finish) {
    timeline_.note("erase", "{} to {}", name, gateway.name);
    const auto on_answer = [this, finish, moment = timeline_.world.moment()](const Result<Nothing>& erased) {
      if (erased && !scene_.is_lost_since(0)) check_erased(moment);
      finish(erased ? Result(TopicSet()) : erased.error());
    };
    gateway.store->erase(name, on_answer);
  });
}

void Person::check_erased(Moment asked_at) const {
  const std::string fates = "fates:" + name;
  require(scene_.redis.primary_of(fates).rings_erased_at[fates] > asked_at, "{}'s fates are left after erasing", name);
  const std::string log = shared::user_log(name);
  const auto& logs = scene_.redis.primary_of(log).data.logs;
  if (!logs.contains(log)) return;
  for (const auto& [position, entry] : logs.at(log).entries) {
    std::string_view bytes = entry.second;
    const auto message = shared::take_entry(bytes, position);
    const Posted& posted = scene_.backend.posted_as(message->id);
    require(message->is_note() || posted.accepted_at > asked_at, "m{} is left after erasing {}", posted.index, name);
  }
}

void Person::start(Interest::Change::Kind kind, TopicSet topics, std::function<void(Gateway&, Finish)> call) {
  Request& request = requests_.emplace_back(Request{{}, std::move(call)});
  for (Client& client : clients) request.changes.push_back(&client.promises.interest.ask(nullptr, kind, topics));
  try_once(request);
}

/// It tries again only once the last try has failed, or its gateway has died.
void Person::try_once(Request& request) {
  Gateway* gateway = scene_.gateways.pick();
  const auto try_again = [this, &request] {
    timeline_.after(timeline_.up_to(2s), [this, &request] { try_once(request); });
  };
  if (!gateway) return try_again();
  const auto is_open = std::make_shared<bool>(true);
  gateway->last_words.emplace_back([is_open, try_again] {
    if (*is_open) try_again();
  });
  const Finish finish = [this, &request, is_open, try_again](const Result<TopicSet>& grants) {
    *is_open = false;
    if (!grants) {
      timeline_.note("refusal", "{}, {}", name, grants.error().message);
      require(grants.error().is_retryable() && timeline_.faults.any(), "{} was refused", name);
      return try_again();
    }
    timeline_.note("grants", "{}, {}", name, grants->list());
    for (std::size_t i = 0; i < clients.size(); ++i)
      clients[i].promises.interest.end_for_user(*request.changes[i], *grants);
  };
  gateway->process.after({}, [gateway, &request, finish] { request.call(*gateway, finish); });
}

bool Person::may_have_erased(const Posted& message) const {
  return first().interest.may_be_erased_after(message.posted_at);
}

void Person::check_grants() const {
  const std::string log = shared::user_log(name);
  const TopicSet stored =
      shared::decode_summary(scene_.redis.primary_of(log).read(log, {log, true}).summary).state.grants.topics;
  for (const Client& client : clients) {
    require(client.granted() == stored, "{} was last told of the grants {}, and the store has {}", client.promises.name,
            client.granted().list(), stored.list());
  }
}

}  // namespace ramen::test::simulation::cluster
