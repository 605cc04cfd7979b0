#include "fallbacks.hpp"

namespace ramen::test::simulation::cluster {

void Fallbacks::on_event(const Posted& message, const Person& person, const MessageId& id) {
  Timeline& timeline = scene_.timeline;
  const std::string& user = person.name;
  timeline.note("unacked", "m{} for {}", message.index, user);
  require(message.has_fallback() && message.is_for(user), "m{} has no fallback for {}", message.index, user);
  const Time due = message.posted_time + message.draft.fallback_after;
  const Time earliest = due - scene_.gateways.most_skew();
  require(timeline.world.now >= earliest, "the fallback of m{} came early", message.index);

  // What a failover has taken back was seen here too.
  const auto [first, is_first] = ids_.try_emplace({message.index, user}, id);
  require(is_first || timeline.faults.takes_back(), "the fallback of m{} came twice for {}", message.index, user);
  require(first->second == id || message.tries > 1, "the fallback of m{} came under two ids", message.index);

  if (scene_.is_lost_since(message.posted_at)) return;
  const Course& course = scene_.courses.of(message, user);
  const auto* erasure = person.erasure_of(message);
  require(course.acked_time >= earliest, "the fallback of m{} came after an ack of {}", message.index, user);
  require(course.withdrawn_time >= earliest, "the fallback of m{} came after its withdrawal", message.index);
  require(!erasure || erasure->answered_time >= earliest, "the fallback of m{} came after erasing", message.index);
  require(!is_replaced_before(message, person, earliest), "the fallback of m{} came after its replacement",
          message.index);
}

/// For all the devices that it is addressed to.
bool Fallbacks::is_replaced_before(const Posted& message, const Person& person, Time time) const {
  const DeviceName address{message.draft.device, message.draft.app};
  return std::ranges::any_of(scene_.backend.posted(), [&](const Posted& newer) {
    return newer.accepted_time < time && newer.shares_key_with(message) && message.precedes(newer) &&
           newer.is_for(person.name) && address.matches(newer.draft.device, newer.draft.app);
  });
}

void Fallbacks::check_arrivals(Duration lateness) const {
  for (const Posted& message : scene_.backend.posted()) {
    if (!message.has_fallback() || message.accepted_at == not_yet || scene_.is_lost_since(message.posted_at)) continue;
    const Time due = std::max(message.tried_time + message.draft.fallback_after, message.accepted_time);
    if (due + lateness > scene_.timeline.world.now) continue;
    for (const Person& person : people_) {
      if (!message.is_for(person.name) || ids_.contains({message.index, person.name})) continue;
      const Course& course = scene_.courses.of(message, person.name);
      require(!course.acks_asked_at.empty() || course.withdrawal_asked_at != not_yet ||
                  person.may_have_erased(message) || scene_.may_be_replaced(message, person.name),
              "the fallback of m{} has not come for {}", message.index, person.name);
    }
  }
}

}  // namespace ramen::test::simulation::cluster
