#include "interest.hpp"

namespace ramen::test::simulation::cluster {
namespace {

using Change = Interest::Change;

/// After a fault, a request may have been carried out twice, and its answer is of the second time.
bool may_end(const Change& change, std::string_view topic, bool has_faults) {
  if (change.kind == Change::Kind::forget) return true;
  if (topic.empty() || (!has_faults && change.answer && change.answer->covers(topic))) return false;
  return change.kind == (change.topics.covers(topic) ? Change::Kind::remove : Change::Kind::set);
}

}  // namespace

Change& Interest::ask(const Gateway& gateway, Change::Kind kind, TopicSet topics) {
  return changes_.emplace_back(Change{kind, std::move(topics), &gateway, timeline_.world.moment(), not_yet, {}});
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
  change.ended_at = timeline_.world.moment();
  change.answer = std::move(answer);
}

bool Interest::is_lost(const Change& change, Moment by) const {
  return std::ranges::any_of(losses_, [&](const DataLoss& loss) {
    return change.ended_at > loss.since && change.asked_at < loss.repaired_at && loss.at < by;
  });
}

bool Interest::held(std::string_view topic, Moment from, Moment to) const {
  return std::ranges::any_of(changes_, [&](const Change& shown) {
    if (!shown.answer || shown.ended_at > from || !(topic.empty() || shown.answer->covers(topic))) return false;
    return !is_lost(shown, to) && std::ranges::none_of(changes_, [&](const Change& other) {
      return other.ended_at > shown.asked_at && other.asked_at < to && may_end(other, topic, timeline_.faults.any());
    });
  });
}

bool Interest::may_have_held(std::string_view topic) const {
  return std::ranges::any_of(
      changes_, [&](const Change& each) { return each.kind != Change::Kind::remove && each.topics.covers(topic); });
}

bool Interest::may_have_switched(Moment from, Moment to) const {
  return std::ranges::any_of(changes_, [&](const Change& each) {
    return each.kind != Change::Kind::keep && each.ended_at > from && each.asked_at < to;
  });
}

bool Interest::may_be_forgotten_after(Moment moment) const {
  return std::ranges::any_of(
      changes_, [&](const Change& each) { return each.kind == Change::Kind::forget && each.ended_at > moment; });
}

}  // namespace ramen::test::simulation::cluster
