#include "clerk.hpp"

#include "core/notes.hpp"

namespace ramen::test::simulation::cluster {

void Clerk::find(bool withdraws) {
  Dice& dice = timeline_.dice;
  const auto& posted = scene_.backend.posted();
  if (posted.empty()) return;
  find(posted[posted.size() - 1 - dice.below(std::min<std::size_t>(posted.size(), dice.one_in(2) ? 4 : 40))],
       withdraws);
}

void Clerk::find(const Posted& message, bool withdraws) {
  if (!message.id) return;
  const FateQuery query{message.users.empty() ? "" : timeline_.dice.pick(message.users), message.draft.topic,
                        message.id};
  const auto person = std::ranges::find(people_, query.user, &Person::name);
  const Question question{person == people_.end() ? nullptr : &*person, timeline_.world.moment(), timeline_.world.now};
  scene_.gateways.ask([this, &message, query, question, withdraws](Gateway& gateway) {
    timeline_.note("look up", "m{} of {}{} to {}", message.index, query.user, query.topic, gateway.name);
    gateway.store->read_fates(query, [this, &gateway, &message, question, withdraws](const Result<Fates>& fates) {
      if (!is_answered(fates)) return;
      check(question, message, *fates);
      if (withdraws && !fates->messages().empty()) send_note(gateway, message, fates->query());
    });
  });
}

void Clerk::send_note(Gateway& gateway, const Posted& message, const FateQuery& query) {
  timeline_.note("withdraw", "m{} of {}{} to {}", message.index, query.user, query.topic, gateway.name);
  Course& course = scene_.courses.of(message, query.user);
  course.withdrawal_asked_at = std::min(course.withdrawal_asked_at, timeline_.world.moment());
  Publication note{make_note(MessageKind::withdrawal, *query.id, query.topic, 0, gateway.process.now()), {}, {}};
  if (query.topic.empty()) note.users.push_back(query.user);
  const auto on_answer = [this, &message, &course](const Result<std::vector<MessageId>>& ids) {
    timeline_.note(ids ? "withdrawal answered" : "refusal", "withdrawal of m{}", message.index);
    require(ids || (timeline_.faults.any() && ids.error().is_retryable()), "a withdrawal was refused");
    if (ids && scene_.backend.is_single(message)) scene_.courses.on_withdrawn(course);
  };
  gateway.store->publish({std::move(note)}, shared::LogPublisher::Origin::request, on_answer);
}

void Clerk::list(const Person& person) {
  const Question question{&person, timeline_.world.moment(), timeline_.world.now};
  scene_.gateways.ask([this, question](Gateway& gateway) {
    timeline_.note("list", "{} to {}", question.person->name, gateway.name);
    gateway.store->read_fates({question.person->name, {}, {}, {}, 1000}, [this, question](const Result<Fates>& fates) {
      if (!is_answered(fates)) return;
      for (const Posted& message : scene_.backend.posted()) {
        if (!message.users.empty() && message.is_for(question.person->name) && message.id)
          check(question, message, *fates);
      }
      for (const auto& [id, fate] : fates->messages()) {
        require(scene_.backend.posted().at(std::stoul(fate.type)).is_for(question.person->name), "m{} is listed for {}",
                fate.type, question.person->name);
      }
    });
  });
}

bool Clerk::is_answered(const Result<Fates>& fates) const {
  require(fates || (timeline_.faults.any() && fates.error().is_retryable()), "a lookup was refused");
  return static_cast<bool>(fates);
}

/// Records wait for no replica, and one that could not be written is only in its gateway's memory.
bool Clerk::may_lack_records() const {
  return timeline_.faults.failed_calls || timeline_.faults.takes_back();
}

void Clerk::check(const Question& question, const Posted& message, const Fates& fates) const {
  const Faults& faults = timeline_.faults;
  const auto found = fates.messages().find(*message.id);
  if (found != fates.messages().end()) {
    const MessageFate& fate = found->second;
    return question.person ? check_for_user(question, message, fate) : check_on_topic(question, message, fate);
  }
  timeline_.note("fate unknown", "m{}", message.index);
  // A topic's record is written just after the answer.
  const bool may_be_unrecorded =
      question.person ? question.person->may_have_erased(message) : faults.kills || faults.pauses || faults.slow_links;
  require(may_be_unrecorded || may_lack_records() || message.accepted_at > question.asked_at ||
              fates.known_since() > message.posted_time || !scene_.backend.is_single(message),
          "the fate of m{} is unknown", message.index);
}

void Clerk::check_on_topic(const Question& question, const Posted& message, const MessageFate& fate) const {
  const bool is_kept = fate.has(MessageState::waiting);
  const bool is_withdrawn = fate.has(MessageState::withdrawn);
  timeline_.note("topic's fate", "m{}, kept {}, withdrawn {}", message.index, is_kept, is_withdrawn);
  const Course& course = scene_.courses.of(message, "");
  require(!is_withdrawn || course.withdrawal_asked_at != not_yet, "m{} is said to be withdrawn", message.index);
  require(!is_kept || message.tried_time + message.draft.ttl > question.asked_time, "m{} is kept past its TTL",
          message.index);
  if (course.withdrawn_at > question.asked_at || scene_.is_lost_since(message.posted_at)) return;
  require(!is_kept || message.tries > 1, "m{} is kept after its withdrawal", message.index);
  require(is_withdrawn || may_lack_records(), "m{} is not said to be withdrawn", message.index);
}

void Clerk::check_for_user(const Question& question, const Posted& message, const MessageFate& fate) const {
  const Person& person = *question.person;
  timeline_.note("user's fate", "m{} for {}, {}", message.index, person.name, name_of(fate.state()));
  require(fate.type == message.draft.type && fate.priority == message.draft.priority &&
              fate.address == DeviceName{message.draft.device, message.draft.app},
          "m{} is described as another", message.index);
  if (scene_.is_lost_since(0)) return;
  for (const auto& device : fate.devices) check_device(question, message, device);

  const Course& course = scene_.courses.of(message, person.name);
  const bool is_pending = std::ranges::any_of(fate.devices, std::not_fn(has_ended), &MessageFate::Device::state) ||
                          fate.has(MessageState::waiting);
  // A record that was on its way may come after the others have been erased.
  const auto* erasure = person.erasure_of(message);
  require(!is_pending || !erasure || erasure->answered_at > question.asked_at, "m{} is pending after erasing",
          message.index);
  require(!is_pending || course.withdrawn_at > question.asked_at || timeline_.faults.loses_notices(),
          "m{} is pending after its withdrawal", message.index);

  if (may_lack_records() || person.may_have_erased(message) || message.accepted_at > question.asked_at ||
      !scene_.backend.is_single(message))
    return;
  // An ordinary ack is lost with its holder.
  require(fate.state() == MessageState::acked || course.acked_time >= question.asked_time ||
              scene_.is_taken_over(person.name),
          "m{} is not said to be acknowledged", message.index);
  for (const Client& client : person.clients) {
    require(std::ranges::count(fate.devices, client.promises.key.name, &MessageFate::Device::name) == 1 ||
                !client.promises.is_due(message) || timeline_.faults.loses_notices(),
            "the fate of m{} leaves out {}", message.index, client.promises.name);
  }
}

void Clerk::check_device(const Question& question, const Posted& message, const MessageFate::Device& device) const {
  const Person& person = *question.person;
  const auto client =
      std::ranges::find(person.clients, device.name, [](const Client& each) { return each.promises.key.name; });
  require(client != person.clients.end() && message.is_addressed_to(client->promises.key),
          "the fate of m{} has a device that it is not for", message.index);
  const Promises& promises = client->promises;
  require(promises.was_written(message) || (!device.was_sent && device.state != MessageState::sent),
          "m{} is said to have been sent to {}", message.index, promises.name);
  const auto has_cause = [&] {
    switch (device.state) {
      case MessageState::acked:
        return scene_.courses.of(message, person.name).acks_asked_at.contains(promises.name);
      case MessageState::withdrawn:
        return scene_.courses.may_be_withdrawn(message, person.name);
      case MessageState::replaced:
        // A holder that has lost its lease takes whatever has left the log for replaced.
        return scene_.may_be_replaced(message, person.name) ||
               (scene_.is_taken_over(person.name) && !message.draft.dedup_key.empty());
      case MessageState::expired:
        return scene_.may_have_expired(message);
      case MessageState::dropped:
        return scene_.may_overflow() || promises.interest.may_be_forgotten_after(message.posted_at) ||
               promises.may_lack_payload(message);
      default:
        return device.state == MessageState::sent || device.state == MessageState::queued;
    }
  };
  require(has_cause(), "m{} is said to be {} for {}", message.index, name_of(device.state), promises.name);
}

}  // namespace ramen::test::simulation::cluster
