#include "promises.hpp"

namespace ramen::test::simulation::cluster {
namespace {

/// More than any two gateways' clocks differ by.
constexpr Duration clock_margin = 500ms;

}  // namespace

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

bool Promises::is_lost_since(Moment moment) const {
  return std::ranges::any_of(scene_.losses, [moment](const DataLoss& loss) { return loss.repaired_at > moment; });
}

void Promises::check_written(const Stream& stream, const Written& written, bool is_left) {
  check_number(stream, written);
  if (is_left) return;
  if (!written.message) return check_gap(written.gap);
  const Posted& message = *written.message;
  require(message.is_addressed_to(key) && (message.draft.topic.empty() || interest.may_have_held(message.draft.topic)),
          "{} was sent m{}, which is not for it", name, message.index);
  check_repeat(stream, written);
  check_order(stream, message);
  check_not_replaced(stream, message);
}

void Promises::check_number(const Stream& stream, const Written& written) {
  require(stream.written.empty() || stream.written.back().seq < written.seq, "{}'s numbers went down to {}", name,
          written.seq);
  const Written& first = numbers_.try_emplace({stream.epoch, written.seq}, written).first->second;
  require(first.message == written.message || is_lost_since(first.at), "{}'s number {} stands for two messages", name,
          written.seq);
}

void Promises::check_gap(Gap gap) const {
  if (faults_.takes_back()) return;
  std::size_t count = 0;
  bool has_default_ttl = false;
  bool has_expired = false;
  bool may_lack_payload = false;  // Of a message that has ended in its log, and not yet in the mailbox.
  for (const Posted& each : scene_.backend.posted()) {
    if (!each.is_addressed_to(key) && gap != Gap::overflow) continue;
    ++count;
    const bool is_expired = each.expires_at < scene_.timeline.world.now + clock_margin;
    const bool is_read_late = scene_.limits.payload_cache_bytes < mib || each.draft.payload.bytes.size() > kib;
    has_default_ttl = has_default_ttl || each.draft.has_default_ttl;
    has_expired = has_expired || is_expired;
    may_lack_payload = may_lack_payload || (is_read_late && (is_expired || !each.draft.dedup_key.empty()));
  }
  const bool has_cause = gap == Gap::reset      ? interest.may_be_forgotten_after(0)
                         : gap == Gap::overflow ? count > scene_.limits.mailbox_messages || may_lack_payload
                                                : has_default_ttl && has_expired;
  require(has_cause, "{} was sent the gap '{}' without cause", name, name_of(gap));
}

/// A device that changes its topics before it has heard of a message in all its logs may get it from two.
bool Promises::may_come_twice(const Posted& message) const {
  const Moment heard_at = message.tries > 1 || faults_.silent_losses ? not_yet : message.accepted_at;
  return !message.draft.topic.empty() && interest.may_have_switched(message.posted_at, heard_at);
}

void Promises::check_repeat(const Stream& stream, const Written& written) {
  const Posted& message = *written.message;
  const bool is_doubtful = faults_.takes_back() && (message.tries > 1 || is_lost_since(message.posted_at));
  const bool may_repeat = is_doubtful || may_come_twice(message);
  require(may_repeat || std::ranges::count(stream.written, &message, &Written::message) == 0,
          "{} was sent m{} twice on one connection", name, message.index);
  require(ids_.try_emplace(message.index, written.id).first->second == written.id || is_doubtful,
          "{} was sent m{} under two ids", name, message.index);
}

void Promises::check_order(const Stream& stream, const Posted& message) const {
  if (faults_.silent_losses || faults_.long_cuts || faults_.failed_calls || faults_.takes_back() || !is_due(message))
    return;
  if (std::ranges::count(stream.written, &message, &Written::message) > 0) return;
  if (may_come_twice(message)) return;
  for (const Written& each : stream.written) {
    if (!each.message) continue;
    const Priority earlier = each.message->draft.priority;
    const bool is_overtaken = (message.draft.priority <= earlier && message.precedes(*each.message)) ||
                              (message.draft.priority < earlier && message.accepted_at < stream.asked_at);
    require(!is_overtaken, "{} was sent m{} after m{}", name, message.index, each.message->index);
  }
}

void Promises::check_not_replaced(const Stream& stream, const Posted& message) const {
  if (is_lost_since(message.posted_at)) return;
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
  if (written.message) handled_.insert(written.message->index);
  if (!written.message) gap_at_ = std::max(gap_at_, written.at);
}

void Promises::on_receipt(const Posted& message, Fate fate) {
  receipts_.insert(message.index);
  require(fate != Fate::acked || handled_.contains(message.index) || is_lost_since(0),
          "an ack of {} removed m{}, which it had not seen", name, message.index);
}

/// A gap covers what was posted before it was written, since the client then fetches its state afresh.
bool Promises::is_settled(const Posted& message) const {
  const auto may_replace = [&](const Posted& other) {
    return other.shares_key_with(message) && other.is_addressed_to(key) &&
           (!other.precedes(message) || other.tries > 1);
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
  const bool has_expired = message.expires_at < scene_.timeline.world.now + clock_margin;
  return handled_.contains(message.index) || message.posted_at < gap_at_ ||
         (has_expired && !message.draft.has_default_ttl) || interest.may_be_forgotten_after(message.posted_at) ||
         std::ranges::any_of(scene_.backend.posted(), may_replace);
}

void Promises::check_arrivals() const {
  for (const Posted& message : scene_.backend.posted())
    require(!is_due(message) || is_settled(message), "{} never got m{}, nor a gap", name, message.index);
  for (const DataLoss& loss : scene_.losses) {
    require(loss.at < epoch_known_at_ || gap_at_ > loss.at, "{} got no gap after the store lost data", name);
  }
}

void Promises::check_receipts() const {
  if (faults_.data_losses) return;
  for (const Posted& message : scene_.backend.posted()) {
    // A device that changes its topics between tries may never get what has expired before the last.
    if (message.tries > 1 && message.draft.ttl < lasting_ttl && may_come_twice(message)) continue;
    // One that is forgotten gives none for a message whose notice was lost.
    if (faults_.silent_losses && interest.may_be_forgotten_after(message.posted_at)) continue;
    require(!message.draft.receipt || !is_due(message) || receipts_.contains(message.index),
            "no receipt came of m{} for {}", message.index, name);
  }
}

}  // namespace ramen::test::simulation::cluster
