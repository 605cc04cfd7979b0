#include "promises.hpp"

// The promises to a device that depend on what its user's other devices and the backend do.
namespace ramen::test::simulation::cluster {

void Promises::on_ack_asked(const Written& written) {
  const Moment moment = scene_.timeline.world.moment();
  ack_asked_at_.try_emplace(written.at, moment);
  if (written.message) scene_.courses.of(*written.message, key.user).acks_asked_at.try_emplace(name, moment);
}

/// An ack is answered alike if the message has left the mailbox, or its number has been voided.
void Promises::on_ack_answered(const Written& written, bool is_connect) {
  if (written.message && written.message->draft.retain) return on_retained_acked(written, is_connect);
  if (!written.message || written.message->users.empty()) return;
  const Posted& message = *written.message;
  Course& course = scene_.courses.of(message, key.user);
  if (course.acked_time != never || interest.requests_since(written.at) > (is_connect ? 1U : 0U) ||
      scene_.may_overflow() || scene_.may_have_expired(message) || scene_.may_be_replaced(message, key.user) ||
      scene_.is_lost_since(message.posted_at) || !scene_.backend.is_single(message))
    return;
  const bool is_alone = course.acks_asked_at.size() == 1 || !message.draft.once;
  if (course.withdrawal_asked_at != not_yet || !is_alone) return;
  scene_.timeline.note("sure ack", "{}, m{}", name, message.index);
  require(course.is_noted || (!message.draft.once && !message.has_fallback()),
          "an ack of m{} was answered before it was stored", message.index);
  course.acked_time = scene_.timeline.world.now;
  if (message.draft.once) scene_.courses.on_withdrawn(course);
}

void Promises::check_withdrawal(const Written& written) const {
  const Posted& message = *written.withdrawn;
  require(scene_.courses.may_be_withdrawn(message, key.user), "{} was told that m{} is withdrawn, which it is not",
          name, message.index);
  require(was_written(message) || scene_.is_taken_over(key.user),
          "{} was told that m{} is withdrawn, and was never sent it", name, message.index);
}

void Promises::check_not_withdrawn(const Stream& stream, const Written& written) const {
  const Posted& message = *written.message;
  if (scene_.is_lost_since(message.posted_at) || !scene_.backend.is_single(message)) return;
  const Course& course = scene_.courses.of(message, key.user);
  // A topic's log is read only as far as it has been heard.
  const bool may_be_unheard = !message.draft.topic.empty() && faults_.silent_losses;
  // A failover may take back a note that was heard and not confirmed. The message is then still retained.
  const bool may_be_undone = message.draft.retain && faults_.failovers && course.withdrawn_at > stream.asked_at;
  const bool is_told = !may_be_undone && std::ranges::count(stream.written, &message, &Written::withdrawn) > 0;
  require(!is_told && course.heard_at > written.at && (course.withdrawn_at > stream.asked_at || may_be_unheard),
          "{} was sent m{}, which had been withdrawn", name, message.index);
}

void Promises::check_not_taken_back(const Stream& stream, const Written& written) const {
  const Posted& message = *written.message;
  if (scene_.is_lost_since(0)) return;
  const auto* erasure = interest.erasure_of(message);
  if (message.draft.topic.empty())
    return require(!erasure || erasure->answered_at > stream.asked_at, "{} was sent m{} after erasing", name,
                   message.index);
  // A holder that has lost its lease may not know it yet. It has a second to find out, and then only what it had.
  if (scene_.is_taken_over(key.user) && interest.is_just_taken_back()) return;
  const Moment known_at = scene_.is_taken_over(key.user) ? stream.asked_at : written.at;
  require(interest.may_hold(message.draft.topic, known_at, std::max(known_at, message.posted_at)),
          "{} was sent m{}, whose topic had been taken back", name, message.index);
}

/// An ordinary ack is lost with its holder.
void Promises::check_not_done(const Posted& message) const {
  if (faults_.takes_back() || scene_.is_taken_over(key.user) || message.users.empty()) return;
  require(scene_.courses.of(message, key.user).acked_time >= interest.first_asked_time(),
          "{} was sent m{}, which its user had acknowledged before it came", name, message.index);
}

/// Whether it was there for the device's first connection, if not before.
bool Promises::is_kept_for_it(const Posted& message) const {
  const Moment connected_at = interest.first_connected_at();
  if (message.users.empty() || message.accepted_at == not_yet || !message.is_addressed_to(key) ||
      connected_at == not_yet)
    return false;
  const auto is_earlier = [&](const auto& ack) { return ack.second < connected_at; };
  return std::ranges::none_of(scene_.courses.of(message, key.user).acks_asked_at, is_earlier) &&
         !scene_.may_overflow() && !scene_.may_have_expired(message) && !scene_.may_be_replaced(message, key.user) &&
         !scene_.is_lost_since(0) && !interest.may_be_erased_after(message.posted_at);
}

/// Whether it may have left the mailbox in some way that a withdrawal does not follow.
bool Promises::may_have_left_untold(const Posted& message) const {
  return scene_.may_overflow() || scene_.may_have_expired(message) || scene_.may_be_replaced(message, key.user) ||
         scene_.is_lost_since(message.posted_at) || may_have_dropped(message) || !scene_.backend.is_single(message);
}

/// Each that was with it, unacknowledged, when its gateway heard of the withdrawal.
void Promises::check_withdrawals() const {
  for (const auto& [index, handled_at] : handled_) {
    const Posted& message = scene_.backend.posted()[index];
    const Course& course = scene_.courses.of(message, key.user);
    const auto ack = course.acks_asked_at.find(name);
    if (course.heard_at == not_yet || (ack != course.acks_asked_at.end() && ack->second < course.heard_at)) continue;
    if (may_have_left_untold(message)) continue;
    scene_.timeline.note("withdrawal owed", "{}, m{}", name, index);
    require(told_withdrawn_.contains(index) || gap_at_ > handled_at, "{} was never told that m{} is withdrawn", name,
            index);
  }
}

}  // namespace ramen::test::simulation::cluster
