#include "gains.hpp"

namespace ramen::test::simulation::cluster {
namespace {

/// The root gains nothing.
bool names_it(const Interest::Change& change, std::string_view topic) {
  return change.gives(topic) && !change.topics.has(root_topic);
}

/// Whether its answer shows that the device is without a topic that `given` gave it.
bool shows_end(const Interest::Change& change, const Interest::Change& given, std::string_view topic) {
  using enum Interest::Change::Kind;
  if (change.kind == erase) return true;
  if (given.kind == grant) return change.kind == take_back && change.topics.covers(topic);
  return change.kind != grant && change.kind != take_back && (!change.answer || !change.answer->has(topic));
}

/// Whether the device may hold the message's topic through it, and yet not be sent what is retained there.
bool may_pass_over(const Interest::Change& change, const Posted& message) {
  if (change.gives(root_topic)) return true;
  const bool may_cover = change.topics.list().empty() || change.topics.covers(message.draft.topic);
  return change.replay && change.replay->after && may_cover && !change.replay->after->precedes(message);
}

}  // namespace

/// Whether it added nothing. After a fault it may have been carried out twice, and its answer is of the second time.
bool Gains::was_covered(const Change& change, std::string_view topic) const {
  if (change.kind != Change::Kind::add || topic == root_topic) return false;
  if (change.answer && !scene_.timeline.faults.any()) return !change.answer->has(topic);
  const std::size_t slash = topic.rfind('/');
  return interest_.holds_own(slash == topic.npos ? root_topic : topic.substr(0, slash), change.asked_at,
                             change.ended_at);
}

/// The topics that cover `topic`, and that the device may have held at some moment between the two.
std::set<std::string_view> Gains::logs_between(std::string_view topic, Moment from, Moment to) const {
  std::set<std::string_view> logs;
  for (const Change& given : interest_.changes()) {
    if (given.asked_at > to || !given.gives(topic)) continue;
    const std::string& held =
        *std::ranges::find_if(given.topics.list(), [&](const auto& each) { return covers(each, topic); });
    const auto has_ended_it = [&](const Change& other) {
      return other.asked_at > given.ended_at && other.answered_at < from && shows_end(other, given, held);
    };
    if (!was_covered(given, held) &&
        (scene_.is_lost_since(0) || std::ranges::none_of(interest_.changes(), has_ended_it)))
      logs.insert(held);
  }
  return logs;
}

std::size_t Gains::live_logs(const Posted& message) const {
  return logs_between(message.draft.topic, message.posted_at, scene_.heard_at(message)).size();
}

/// The root's log refuses even a retained message for want of a hold, and may take a later try.
bool Gains::may_come_late(const Posted& message) const {
  return message.tries > 1 && !interest_.held(root_topic, message.posted_at, message.accepted_at) &&
         logs_between(message.draft.topic, message.posted_at, not_yet).contains(root_topic);
}

/// A replay does not wait for one that seems, by the publisher's clock, to be from before the device held the root.
bool Gains::may_seem_older_than_root(const Posted& message) const {
  const auto is_close = [&](const Change& each) {
    return each.gives(root_topic) && each.asked_at < scene_.heard_at(message) &&
           each.answered_time > message.posted_time - scene_.gateways.most_skew() - 1s;
  };
  return first_gain(message, 0, true) < scene_.heard_at(message) && std::ranges::any_of(interest_.changes(), is_close);
}

/// `missed_in_switch` allows a second for the publisher's clock.
bool Gains::may_seem_missed(const Posted& message) const {
  const auto follows_closely = [&](const Change& each) {
    return each.gives(message.draft.topic) && each.ended_at > message.posted_at &&
           each.asked_time < message.tried_time + 1s;
  };
  const auto passes_over = [&](const Change& each) { return !message.draft.retain || may_pass_over(each, message); };
  return std::ranges::any_of(interest_.changes(), follows_closely) &&
         std::ranges::any_of(interest_.changes(), passes_over) &&
         logs_between(message.draft.topic, message.posted_at, not_yet).size() > 1;
}

bool Gains::may_replay(const Change& change, const Posted& message) const {
  if (!change.replay) return false;
  const Posted* after = change.replay->after;
  if (after && (after == &message || message.precedes(*after)) && !scene_.is_lost_since(0)) return false;
  return change.topics.list().empty() || names_it(change, message.draft.topic);
}

/// Any request may make the device, or bring it up to date, and so give it its user's grants.
bool Gains::may_gain(const Change& change, const Posted& message) const {
  const std::string& topic = message.draft.topic;
  const auto grants_it = [&](const Change& each) {
    return each.kind == Change::Kind::grant && each.asked_at < change.ended_at && names_it(each, topic);
  };
  return ((!change.replay && names_it(change, topic)) || std::ranges::any_of(interest_.changes(), grants_it)) &&
         !interest_.held(topic, change.asked_at, change.ended_at);
}

Moment Gains::first_gain(const Posted& message, Moment since, bool only_replays) const {
  if (!message.draft.retain) return not_yet;
  const auto found = std::ranges::find_if(interest_.changes(), [&](const Change& each) {
    return each.ended_at > std::max(since, message.posted_at) && !each.forgets() &&
           (may_replay(each, message) || (!only_replays && may_gain(each, message)));
  });
  return found == interest_.changes().end() ? not_yet : found->asked_at;
}

bool Gains::does_replay(const Change& change, const Posted& message) const {
  if (!change.replay || (change.replay->after && !change.replay->after->precedes(message))) return false;
  if (!change.topics.list().empty()) return names_it(change, message.draft.topic);
  return interest_.held(message.draft.topic, change.asked_at, change.answered_at) &&
         !logs_between(message.draft.topic, change.asked_at, change.answered_at).contains(root_topic);
}

bool Gains::may_be_pushed_out(const Posted& message, Moment by) const {
  const auto later = std::ranges::count_if(scene_.backend.posted(), [&](const Posted& other) {
    return other.draft.retain && other.draft.topic == message.draft.topic && other.index != message.index &&
           other.posted_at < by && !other.precedes(message);
  });
  return static_cast<std::size_t>(later) >= scene_.limits.topic_messages;
}

/// A device that holds the topic from an answer until the message is accepted has either gained it or met it live. If
/// it did not hold the topic when it asked, nothing earlier can have settled that.
std::optional<Gains::Debt> Gains::debt_of(const Posted& message) const {
  std::optional<Debt> debt;
  if (!message.draft.retain || message.accepted_at == not_yet) return debt;
  const std::string& topic = message.draft.topic;
  for (const Change& change : interest_.changes()) {
    const Moment answered_at = change.answered_at;
    if (answered_at == not_yet || answered_at < message.posted_at ||
        !interest_.held(topic, answered_at, std::max(answered_at, message.accepted_at)))
      continue;
    if (does_replay(change, message)) {
      // One that is not yet in all its logs may have come live already.
      debt = {message.accepted_at < change.asked_at ? change.asked_at : message.posted_at, true};
      continue;
    }
    const bool is_fresh = logs_between(topic, change.asked_at - 1, change.asked_at - 1).empty();
    const bool may_be_passed_over = std::ranges::any_of(interest_.changes(), [&](const Change& each) {
      return may_pass_over(each, message) && each.asked_at < answered_at &&
             (!is_fresh || each.ended_at > change.asked_at);
    });
    if (may_be_passed_over || may_be_pushed_out(message, answered_at) || (debt && !is_fresh)) continue;
    debt = {is_fresh ? std::max(change.asked_at, message.posted_at) : message.posted_at};
  }
  return debt;
}

bool Gains::may_have_ended_since_gain(const Posted& message) const {
  const Moment since = first_gain(message, 0);
  if (since == not_yet) return false;
  const Course& course = scene_.courses.of(message, "");
  const auto may_end_it = [&](const Posted& other) {
    return other.draft.topic == message.draft.topic && other.accepted_at > since &&
           (other.may_replace(message) || may_be_pushed_out(message, not_yet));
  };
  return (scene_.may_have_expired(message) && message.tried_time + message.draft.ttl > interest_.first_asked_time()) ||
         (course.withdrawal_asked_at != not_yet && course.withdrawn_at > since) ||
         std::ranges::any_of(scene_.backend.posted(), may_end_it);
}

/// A gained message that has ended may be taken for one that overflowed.
bool Gains::may_have_met_too_many(const std::string& user) const {
  const auto& posted = scene_.backend.posted();
  const auto may_have_met = [&](const Posted& each) {
    if (!each.users.empty()) return each.is_for(user);
    const Moment until = each.draft.retain ? not_yet : scene_.heard_at(each);
    return !logs_between(each.draft.topic, 0, until).empty() || may_seem_missed(each);
  };
  return scene_.timeline.faults.loses_notices() ||
         static_cast<std::size_t>(std::ranges::count_if(posted, may_have_met)) > scene_.limits.mailbox_messages ||
         std::ranges::any_of(posted, [this](const Posted& each) { return may_have_ended_since_gain(each); });
}

bool Gains::may_have_replayed_loss() const {
  return std::ranges::any_of(scene_.backend.posted(), [&](const Posted& each) {
    return first_gain(each, 0, true) != not_yet && may_be_pushed_out(each, not_yet);
  });
}

}  // namespace ramen::test::simulation::cluster
