#include "promises.hpp"

// The promises about retained messages, and about the step from those to live ones.
namespace ramen::test::simulation::cluster {

/// Whether a request may have put it in the mailbox after a write on this stream.
bool Promises::may_be_gained_after(const Stream& stream, const Written& earlier, const Posted& message) const {
  // A gain does not double what is still in the mailbox.
  const bool may_have_left = earlier.message != &message || scene_.may_overflow() || may_have_dropped(message) ||
                             scene_.courses.of(message, key.user).acks_asked_at.contains(name);
  return stream.changed_at > earlier.at && gains_.first_gain(message, earlier.at, !may_have_left) != not_yet;
}

void Promises::on_retained_acked(const Written& written, bool is_connect) {
  if (faults_.any() || interest.requests_since(written.at) > (is_connect ? 1U : 0U)) return;
  SureAck& acked = acked_[written.message->index];
  if (acked.written_at < written.at) acked = {written.at, scene_.timeline.world.moment()};
}

/// It must have had a way to come, and must not have ended before that was open.
void Promises::check_origin(const Stream& stream, const Posted& message) const {
  if (message.draft.topic.empty() || scene_.is_lost_since(0) || scene_.is_taken_over(key.user)) return;
  const auto acked = acked_.find(message.index);
  Moment last_at = acked == acked_.end() ? 0 : acked->second.written_at;
  for (const Written& each : stream.written) last_at = each.message == &message ? std::max(last_at, each.at) : last_at;
  if ((last_at == 0 && gains_.may_come_live(message)) || gains_.may_come_by_two(message) ||
      (faults_.takes_back() && message.tries > 1))
    return;

  const Moment asked_at = gains_.first_gain(message, last_at);
  if (asked_at == not_yet && last_at == 0 && gains_.may_seem_missed(message)) return;
  require(asked_at != not_yet, "{} was sent m{}{}, which it had not gained", name, message.index,
          last_at == 0 ? "" : " again");
  scene_.timeline.note(last_at == 0 ? "gained" : "gained again", "{}, m{}", name, message.index);
  if (faults_.silent_losses) return;
  require(scene_.courses.of(message, key.user).withdrawn_at > asked_at, "{} gained m{} after its withdrawal", name,
          message.index);
  for (const Posted& newer : scene_.backend.posted()) {
    require(!newer.shares_key_with(message) || !message.precedes(newer) || newer.accepted_at > asked_at,
            "{} gained m{} after m{} had replaced it", name, message.index, newer.index);
  }
}

/// A replay beneath a held topic has the positions of another log, whose primary numbers an array differently.
bool Promises::may_be_replayed_past(const Written& earlier, const Posted& message) const {
  const auto was_replayed = [&](const Posted& each) { return gains_.first_gain(each, 0, true) != not_yet; };
  const auto is_held_above = [&](const Interest::Change& each) {
    return each.gives(message.draft.topic) && !each.topics.has(message.draft.topic);
  };
  const bool is_pushed_out = gains_.may_be_pushed_out(message, not_yet);
  return scene_.redis.primaries.size() > 1 && message.posted_at == earlier.message->posted_at &&
         was_replayed(*earlier.message) && (is_pushed_out || !was_replayed(message)) &&
         std::ranges::any_of(interest.changes(), is_held_above);
}

/// Unlike the order of other messages, it holds for one whose publish has raced the subscription too.
void Promises::check_retained_order(const Stream& stream, const Posted& message) const {
  if (gains_.may_come_by_two(message) || (!is_due(message) && gains_.may_seem_missed(message))) return;
  for (const Written& each : stream.written) {
    if (!each.message || each.message == &message) continue;
    const Priority earlier = each.message->draft.priority;
    const bool is_overtaken = (message.draft.priority <= earlier && message.precedes(*each.message)) ||
                              (message.draft.priority < earlier && message.accepted_at < stream.asked_at);
    if (!is_overtaken || may_be_gained_after(stream, each, message) || may_be_replayed_past(each, message)) continue;
    // What was sent on an earlier connection keeps its place ahead of what has been gained since.
    const Moment first_at = written_.at(each.message->index);
    require(first_at < each.at && gains_.first_gain(message, first_at) != not_yet,
            "{} was sent the retained m{} after m{}", name, message.index, each.message->index);
  }
}

/// An ack of an earlier copy does not excuse one that was gained again.
void Promises::check_gained_withdrawal(const Posted& message) const {
  const auto last = last_handled_.find(message.index);
  const Course& course = scene_.courses.of(message, key.user);
  if (!message.draft.retain || last == last_handled_.end() || course.heard_at == not_yet) return;
  const auto ack = ack_asked_at_.find(last->second);
  if ((ack != ack_asked_at_.end() && ack->second < course.heard_at) || may_have_left_untold(message)) return;
  const auto told = told_withdrawn_.find(message.index);
  require((told != told_withdrawn_.end() && told->second > last->second) || gap_at_ > last->second,
          "{} was left with the retained m{}, which is withdrawn", name, message.index);
}

/// A replay owes a gap for what has expired by default. A plain gain does not.
void Promises::check_gained(const Posted& message) const {
  const auto debt = gains_.debt_of(message);
  if (!debt || scene_.is_lost_since(message.posted_at) || may_be_missed_in_switch(message)) return;
  const bool may_have_expired =
      scene_.may_have_expired(message) && !(debt->is_replayed && message.draft.has_default_ttl);
  if (may_have_expired || gap_at_ > debt->since || interest.may_be_forgotten_after(debt->since) ||
      interest.may_be_taken_back_after(message.draft.topic, debt->since) ||
      scene_.courses.may_be_withdrawn(message, key.user) || scene_.may_be_replaced(message, key.user))
    return;
  const bool has_raced = message.accepted_at > debt->since;
  scene_.timeline.note(debt->is_replayed ? "replay owed"
                       : has_raced       ? "racing gain owed"
                                         : "gain owed",
                       "{}, m{}", name, message.index);
  // A plain gain leaves alone what is in the mailbox, so only an ack before it makes the message due again.
  const auto acked = acked_.find(message.index);
  const bool was_acked = acked != acked_.end() && acked->second.answered_at < debt->since;
  const Moment after = debt->is_replayed ? debt->since : was_acked ? acked->second.written_at : 0;
  const auto last = last_handled_.find(message.index);
  require(last != last_handled_.end() && last->second > after, "{} never got the retained m{}, nor a gap", name,
          message.index);
}

}  // namespace ramen::test::simulation::cluster
