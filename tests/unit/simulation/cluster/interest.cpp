#include "interest.hpp"

namespace ramen::test::simulation::cluster {
namespace {

using Change = Interest::Change;

/// After a fault, a request may have been carried out twice, and its answer is of the second time.
bool may_end(const Change& change, std::string_view topic, bool has_faults) {
  if (change.forgets()) return true;
  if (change.kind == Change::Kind::take_back) return !topic.empty() && change.topics.covers(topic);
  if (topic.empty() || (!has_faults && change.answer && change.answer->covers(topic))) return false;
  return change.kind == (change.topics.covers(topic) ? Change::Kind::remove : Change::Kind::set);
}

}  // namespace

Change& Interest::ask(const Gateway* gateway, Change::Kind kind, TopicSet topics) {
  if (gateway) first_asked_time_ = std::min(first_asked_time_, timeline_.world.now);
  return changes_.emplace_back(
      Change{kind, std::move(topics), gateway, timeline_.world.moment(), not_yet, {}, not_yet, timeline_.world.now});
}

void Interest::give_up(Change& change) {
  const Faults& faults = timeline_.faults;
  timeline_.after(faults.pauses || faults.long_cuts ? 15s : 3s,
                  [this, &change] { change.ended_at = std::min(change.ended_at, timeline_.world.moment()); });
}

void Interest::on_killed(const Gateway& gateway) {
  for (Change& change : changes_) {
    if (change.gateway == &gateway) give_up(change);
  }
}

void Interest::end(Change& change, std::optional<TopicSet> answer) {
  change.ended_at = change.answered_at = timeline_.world.moment();
  change.answered_time = timeline_.world.now;
  change.answer = std::move(answer);
}

/// The try of a gateway that has died may still take effect.
void Interest::end_for_user(Change& change, TopicSet grants) {
  change.answered_at = timeline_.world.moment();
  change.answered_time = timeline_.world.now;
  change.grants = std::move(grants);
  timeline_.faults.kills ? give_up(change) : void(change.ended_at = change.answered_at);
}

bool Interest::is_lost(const Change& change, Moment by) const {
  return std::ranges::any_of(losses_, [&](const DataLoss& loss) {
    return change.ended_at > loss.since && change.asked_at < loss.repaired_at && loss.at < by;
  });
}

bool Interest::held(std::string_view topic, Moment from, Moment to) const {
  return holds_own(topic, from, to) || (is_granted(topic, from, to) && holds_own("", from, to));
}

bool Interest::is_granted(std::string_view topic, Moment from, Moment to) const {
  return std::ranges::any_of(changes_, [&](const Change& shown) {
    if (shown.answered_at > from || !shown.grants.covers(topic) || is_lost(shown, to)) return false;
    return std::ranges::none_of(changes_, [&](const Change& other) {
      const bool may_end_it =
          other.kind == Change::Kind::erase || (other.kind == Change::Kind::take_back && other.topics.covers(topic));
      return may_end_it && &other != &shown && other.ended_at > shown.asked_at && other.asked_at < to;
    });
  });
}

bool Interest::holds_own(std::string_view topic, Moment from, Moment to) const {
  return std::ranges::any_of(changes_, [&](const Change& shown) {
    if (!shown.answer || shown.ended_at > from || !(topic.empty() || shown.answer->covers(topic))) return false;
    return !is_lost(shown, to) && std::ranges::none_of(changes_, [&](const Change& other) {
      return other.ended_at > shown.asked_at && other.asked_at < to && may_end(other, topic, timeline_.faults.any());
    });
  });
}

bool Interest::may_have_held(std::string_view topic) const {
  return std::ranges::any_of(changes_, [&](const Change& each) { return each.gives(topic); });
}

bool Interest::may_hold(std::string_view topic, Moment own, Moment granted) const {
  return std::ranges::any_of(changes_, [&](const Change& given) {
    if (!given.gives(topic)) return false;
    const std::string& held =
        *std::ranges::find_if(given.topics.list(), [&](const auto& each) { return covers(each, topic); });
    return std::ranges::none_of(changes_, [&](const Change& other) {
      const bool takes_it =
          other.kind == Change::Kind::erase || (other.kind == Change::Kind::take_back && other.topics.covers(held));
      return takes_it && given.ended_at < other.asked_at &&
             other.answered_at < (given.kind == Change::Kind::grant ? granted : own);
    });
  });
}

bool Interest::may_have_switched(Moment from, Moment to) const {
  return std::ranges::any_of(changes_, [&](const Change& each) {
    return each.kind != Change::Kind::keep && each.ended_at > from && each.asked_at < to;
  });
}

bool Interest::is_just_taken_back() const {
  return std::ranges::any_of(changes_, [now = timeline_.world.now](const Change& each) {
    return each.kind == Change::Kind::take_back && each.answered_time <= now && each.answered_time > now - 1s;
  });
}

bool Interest::may_be_forgotten_after(Moment moment) const {
  return std::ranges::any_of(changes_, [&](const Change& each) { return each.forgets() && each.ended_at > moment; });
}

bool Interest::may_be_erased_after(Moment moment) const {
  return std::ranges::any_of(
      changes_, [&](const Change& each) { return each.kind == Change::Kind::erase && each.ended_at > moment; });
}

bool Interest::may_be_taken_back_after(std::string_view topic, Moment moment) const {
  return std::ranges::any_of(changes_, [&](const Change& each) {
    return each.kind == Change::Kind::take_back && each.topics.covers(topic) && each.ended_at > moment;
  });
}

const Change* Interest::erasure_of(const Posted& message) const {
  const auto found = std::ranges::find_if(changes_, [&](const Change& each) {
    return each.kind == Change::Kind::erase && each.asked_at > message.accepted_at && each.answered_at != not_yet;
  });
  return found == changes_.end() ? nullptr : &*found;
}

std::size_t Interest::requests_since(Moment moment) const {
  return static_cast<std::size_t>(std::ranges::count_if(
      changes_, [&](const Change& each) { return (each.is_connect || each.forgets()) && each.ended_at > moment; }));
}

Moment Interest::first_connected_at() const {
  const auto found = std::ranges::find_if(changes_, [&](const Change& each) {
    return each.is_connect && each.answer && !may_be_forgotten_after(each.asked_at);
  });
  return found == changes_.end() ? not_yet : found->ended_at;
}

}  // namespace ramen::test::simulation::cluster
