#include "promises.hpp"

namespace ramen::test::simulation::cluster {

Promises::Promises(const Scene& scene, DeviceKey device)
    : key(std::move(device)),
      name(fmt::format("{}'s {}/{}", key.user, key.name.device, key.name.app)),
      interest(scene.timeline, scene.losses),
      scene_(scene),
      faults_(scene.timeline.faults) {}

/// A device that goes from one topic's log to another's between two tries of a publish may miss it in both.
bool Promises::is_due(const Posted& message) const {
  return message.accepted_at != not_yet && message.is_addressed_to(key) &&
         interest.held(message.draft.topic, message.posted_at, message.accepted_at);
}

void Promises::check_written(const Stream& stream, const Written& written, bool is_left) {
  check_number(stream, written);
  if (written.message) {
    written_.try_emplace(written.message->index, written.at);
    check_not_taken_back(stream, written);
  }
  if (is_left) return;
  if (written.withdrawn) return check_withdrawal(written);
  if (!written.message) return check_gap(written.gap);
  const Posted& message = *written.message;
  require(message.is_addressed_to(key) && (message.draft.topic.empty() || interest.may_have_held(message.draft.topic)),
          "{} was sent m{}, which is not for it", name, message.index);
  check_repeat(stream, written);
  check_order(stream, message);
  check_not_replaced(stream, message);
  check_not_withdrawn(stream, written);
  check_not_done(message);
  check_origin(stream, message);
}

void Promises::check_number(const Stream& stream, const Written& written) {
  require(stream.written.empty() || stream.written.back().seq < written.seq, "{}'s numbers went down to {}", name,
          written.seq);
  const Written& first = numbers_.try_emplace({stream.epoch, written.seq}, written).first->second;
  require((first.message == written.message && first.withdrawn == written.withdrawn) || scene_.is_lost_since(first.at),
          "{}'s number {} stands for two messages", name, written.seq);
}

bool Promises::may_lack_payload(const Posted& message) const {
  const bool is_read_late = scene_.limits.payload_cache_bytes < mib || message.draft.payload.bytes.size() > kib;
  return is_read_late && (scene_.may_have_expired(message) || !message.draft.dedup_key.empty());
}

void Promises::check_gap(Gap gap) const {
  if (faults_.takes_back()) return;
  std::size_t count = 0;
  bool has_default_ttl = false;
  bool has_expired = false;
  bool may_lack_one = false;
  for (const Posted& each : scene_.backend.posted()) {
    if (!each.is_addressed_to(key) && gap != Gap::overflow) continue;
    ++count;
    has_default_ttl = has_default_ttl || each.draft.has_default_ttl;
    has_expired = has_expired || scene_.may_have_expired(each);
    may_lack_one = may_lack_one || may_lack_payload(each);
  }
  const auto may_have_overflowed = [&] {
    return (count > scene_.limits.mailbox_messages && gains_.may_have_met_too_many(key.user)) || may_lack_one ||
           gains_.may_have_replayed_loss();
  };
  const bool has_cause = gap == Gap::reset      ? interest.may_be_forgotten_after(0)
                         : gap == Gap::overflow ? may_have_overflowed()
                                                : has_default_ttl && has_expired;
  require(has_cause, "{} was sent the gap '{}' without cause", name, name_of(gap));
}

/// A device that changes its topics before it has heard of a message in all its logs may get it from two. A gain
/// alone is no such change.
bool Promises::may_come_twice(const Posted& message) const {
  return !message.draft.topic.empty() && interest.may_have_switched(message.posted_at, scene_.heard_at(message)) &&
         (!message.draft.retain || gains_.may_come_by_two(message));
}

void Promises::check_repeat(const Stream& stream, const Written& written) {
  const Posted& message = *written.message;
  const bool is_doubtful = faults_.takes_back() && (message.tries > 1 || scene_.is_lost_since(message.posted_at));
  const auto last = std::ranges::find(stream.written.rbegin(), stream.written.rend(), &message, &Written::message);
  require(last == stream.written.rend() || is_doubtful || may_come_twice(message) ||
              may_be_gained_after(stream, *last, message),
          "{} was sent m{} twice on one connection", name, message.index);
  require(ids_.try_emplace(message.index, written.id).first->second == written.id || is_doubtful,
          "{} was sent m{} under two ids", name, message.index);
}

void Promises::check_order(const Stream& stream, const Posted& message) const {
  if (faults_.silent_losses || faults_.long_cuts || faults_.failed_calls || faults_.takes_back()) return;
  if (message.draft.retain) return check_retained_order(stream, message);
  if (!is_due(message) || std::ranges::count(stream.written, &message, &Written::message) > 0) return;
  if (may_come_twice(message)) return;
  for (const Written& each : stream.written) {
    if (!each.message) continue;
    const Priority earlier = each.message->draft.priority;
    const bool is_overtaken = (message.draft.priority <= earlier && message.precedes(*each.message)) ||
                              (message.draft.priority < earlier && message.accepted_at < stream.asked_at);
    require(!is_overtaken || may_be_replayed_past(each, message), "{} was sent m{} after m{}", name, message.index,
            each.message->index);
  }
}

void Promises::check_not_replaced(const Stream& stream, const Posted& message) const {
  if (scene_.is_lost_since(message.posted_at)) return;
  if (may_come_twice(message)) return;
  for (const Posted& newer : scene_.backend.posted()) {
    if (!newer.shares_key_with(message) || !message.precedes(newer) || !is_due(newer)) continue;
    const bool has_come = (newer.accepted_at < stream.asked_at && !faults_.silent_losses) ||
                          std::ranges::count(stream.written, &newer, &Written::message) > 0;
    require(!has_come, "{} was sent m{}, which m{} had replaced", name, message.index, newer.index);
  }
}

void Promises::on_epoch_learned() {
  epoch_known_at_ = std::min(epoch_known_at_, scene_.timeline.world.moment());
}

void Promises::on_handled(const Written& written) {
  if (written.message) {
    handled_.try_emplace(written.message->index, written.at);
    last_handled_[written.message->index] = written.at;
  }
  if (written.withdrawn) told_withdrawn_[written.withdrawn->index] = written.at;
  if (written.gap != Gap::none) gap_at_ = std::max(gap_at_, written.at);
}

void Promises::on_receipt(const Posted& message, Fate fate) {
  receipts_.insert(message.index);
  require(fate != Fate::withdrawn || scene_.courses.may_be_withdrawn(message, key.user),
          "a receipt says that m{} is withdrawn from {}", message.index, name);
  require(fate != Fate::acked || handled_.contains(message.index) || scene_.is_lost_since(0),
          "an ack of {} removed m{}, which it had not seen", name, message.index);
}

/// With no gap, along with the device or the topic.
bool Promises::may_have_dropped(const Posted& message) const {
  return interest.may_be_forgotten_after(message.posted_at) ||
         (message.users.empty() && interest.may_be_taken_back_after(message.draft.topic, message.posted_at));
}

/// A failover may take a refused try back from one log. docs/cluster.md names this among what it can lose.
bool Promises::may_be_missed_in_switch(const Posted& message) const {
  return message.tries > 1 && faults_.failovers && !message.draft.topic.empty() &&
         interest.may_have_switched(message.posted_at, message.accepted_at);
}

/// A gap covers what was posted before it was written, since the client then fetches its state afresh.
bool Promises::is_settled(const Posted& message) const {
  const auto may_replace = [&](const Posted& other) {
    return other.may_replace(message) && other.is_addressed_to(key);
  };
  // Only its epoch can show a client that the store has lost its device.
  const bool is_lost_unnoticed = std::ranges::any_of(scene_.losses, [&](const DataLoss& loss) {
    return loss.at < epoch_known_at_ && message.posted_at < epoch_known_at_;
  });
  if (is_lost_unnoticed) return true;
  // A later try may replace it, like any other message with its key, and then be taken back.
  if (!message.draft.dedup_key.empty() && message.is_last_try_refused && faults_.takes_back() &&
      may_come_twice(message))
    return true;
  if (may_be_missed_in_switch(message)) return true;
  return handled_.contains(message.index) || message.posted_at < gap_at_ ||
         (scene_.may_have_expired(message) && !message.draft.has_default_ttl) || may_have_dropped(message) ||
         scene_.courses.may_be_withdrawn(message, key.user) ||
         std::ranges::any_of(scene_.backend.posted(), may_replace);
}

void Promises::check_arrivals() const {
  for (const Posted& message : scene_.backend.posted()) {
    require(!is_due(message) || is_settled(message), "{} never got m{}, nor a gap", name, message.index);
    check_gained(message);
    check_gained_withdrawal(message);
    if (is_due(message) || !is_kept_for_it(message)) continue;
    scene_.timeline.note("kept", "{}, m{}", name, message.index);
    require(handled_.contains(message.index) || scene_.courses.may_be_withdrawn(message, key.user),
            "{} never got m{}, which was kept for it", name, message.index);
  }
  check_withdrawals();
  for (const DataLoss& loss : scene_.losses) {
    require(loss.at < epoch_known_at_ || gap_at_ > loss.at, "{} got no gap after the store lost data", name);
  }
}

void Promises::check_receipts() const {
  if (faults_.data_losses) return;
  for (const Posted& message : scene_.backend.posted()) {
    // A device that changes its topics during a publish may never get what has ended in one log before it is in all.
    const bool may_end_early =
        (message.tries > 1 && message.draft.ttl < lasting_ttl) || scene_.may_be_replaced(message, key.user);
    if ((may_end_early && may_come_twice(message)) || may_be_missed_in_switch(message)) continue;
    // One that is forgotten gives none for a message whose notice was lost.
    if (faults_.silent_losses && interest.may_be_forgotten_after(message.posted_at)) continue;
    require(!message.draft.receipt || !is_due(message) || receipts_.contains(message.index),
            "no receipt came of m{} for {}", message.index, name);
  }
}

}  // namespace ramen::test::simulation::cluster
