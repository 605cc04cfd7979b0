#include "user_model.hpp"

#include <algorithm>

namespace ramen::test::simulation {

UserModel::UserModel(World& world, const Limits& limits, const RetainedModel& retained, std::string user)
    : world_(&world),
      limits_(&limits),
      retained_(&retained),
      user_(std::move(user)),
      routing_(user_, limits),
      fallbacks_(world, user_) {}

void UserModel::deliver() {
  fallbacks_.note_delivered(routing_);
  for (const auto& [name, device] : routing_.devices()) {
    auto life = lives_.find(device.known_at);
    if (life == lives_.end())
      life = lives_.emplace(device.known_at, Life{name, {*world_, *limits_, user_, name}}).first;
    life->second.mailbox.fill(device, routing_);
  }
}

void UserModel::request(Routing::Request request) {
  deliver();
  if (request.kind == Routing::Request::Kind::connect) request.kept = kept_for(request.device);
  if (request.kind == Routing::Request::Kind::erase) ++erasings_;
  request.retained = std::make_shared<const RetainedModel>(*retained_);
  routing_.add(request);
  deliver();
}

void UserModel::ack(const std::string& device, Seq seq, const Knowledge& knowledge) {
  Life& life = lives_.at(routing_.find(device)->known_at);
  for (const Acked& acked : mailbox(device)->ack(seq, {routing_, knowledge})) {
    if (!acked.message->once && !acked.message->has_fallback()) continue;
    request({.kind = Routing::Request::Kind::ack,
             .at = world_->moment(),
             .time = world_->now,
             .device = device,
             .acked = acked});
    life.may_have_acked_at = world_->moment();
    if (acked.is_sure) life.acked_at = life.may_have_acked_at;
  }
}

Likelihood UserModel::has_unstored_ack(const std::string& device, Moment committed_until,
                                       Moment confirmed_until) const {
  const Life& life = lives_.at(routing_.find(device)->known_at);
  return likelihood(life.acked_at > committed_until, life.may_have_acked_at > confirmed_until);
}

/// Of the ways of leaving one device, only an ack counts. One may come too late, for what the device has dropped.
Likelihood UserModel::is_kept(const Routing::Mail& mail) const {
  const Published& message = *mail.message;
  if (mail.has_ended || message.expires_at <= world_->now) return Likelihood::no;
  bool may_have_left = mail.may_have_ended || message.damaged;
  for (const auto& [known_at, life] : lives_) {
    const EagerMailbox::Past& past = life.mailbox.past(message);
    const auto may_have = [&past](Fate fate) { return past.endings[static_cast<std::size_t>(fate)]; };
    if (past.is_acked && !may_have(Fate::dropped)) return Likelihood::no;
    may_have_left = may_have_left || may_have(Fate::acked);
  }
  return likelihood(!may_have_left, true);
}

/// What still waits for a first device, or came since this one was made, is not among them.
std::vector<Routing::Change> UserModel::kept_for(const std::string& device) const {
  const auto* known = routing_.find(device);
  std::vector<Routing::Change> kept;
  if (known && known->has_connected) return kept;
  for (const Routing::Mail& mail : routing_.mail()) {
    const Published& message = *mail.message;
    if (!message.matches(device) || (known && message.accepted_at > known->known_at)) continue;
    const Likelihood is_there = is_kept(mail);
    if (is_there == Likelihood::no || routing_.is_waiting(message) || routing_.is_replaced(message, device)) continue;
    kept.push_back({.message = &message, .was_kept = true, .may_be_gone = is_there == Likelihood::maybe});
  }
  return kept;
}

bool UserModel::may_have_ended(const Published& message, const std::string& device, Fate fate) const {
  if (fate == Fate::replaced) return routing_.is_replaced(message, device);
  const auto* known = routing_.find(device);
  return std::ranges::any_of(lives_, [&](const auto& each) {
    const auto& [known_at, life] = each;
    if (life.device != device) return false;
    const bool is_forgotten = !known || known->known_at != known_at;
    return life.mailbox.may_have_ended(message, fate) ||
           (fate == Fate::dropped && is_forgotten && life.mailbox.holds(message));
  });
}

void UserModel::finish_erasing(Moment requested_at, bool is_done) {
  --erasings_;
  erased_until_ = world_->moment();
  if (is_done) wiped_until_ = std::max(wiped_until_, requested_at);
}

void UserModel::end_erasings() {
  if (std::exchange(erasings_, 0) > 0) erased_until_ = world_->moment();
}

EagerMailbox* UserModel::mailbox(const std::string& device) {
  const auto* known = routing_.find(device);
  return known ? &lives_.at(known->known_at).mailbox : nullptr;
}

UserModel::Number UserModel::judge(const std::string& device, Seq seq) const {
  constexpr Seq more_than_crashes_skip = Seq{1} << 31U;
  const auto* known = routing_.find(device);
  if (!known) return seq == 0 ? Number::given : Number::foreign;
  const Life& life = lives_.at(known->known_at);
  const Seq highest = std::max(life.mailbox.highest_sent(), known->counts_on_from);
  if (seq <= highest) return Number::given;
  return life.has_skipped_numbers && seq - highest < more_than_crashes_skip ? Number::doubtful : Number::foreign;
}

void UserModel::tick() {
  for (auto& [known_at, life] : lives_) life.mailbox.tick();
}

void UserModel::stop_cleanly() {
  deliver();
  end_erasings();
  for (auto& [known_at, life] : lives_) life.mailbox.stop_cleanly();
}

void UserModel::crash(Moment committed_until) {
  deliver();
  end_erasings();
  routing_.undo_requests_after(committed_until);
  lives_.erase(lives_.upper_bound(committed_until), lives_.end());
  for (const auto& [name, device] : routing_.devices()) {
    Life& life = lives_.at(device.known_at);
    life.mailbox.crash(device, routing_, committed_until);
    life.has_skipped_numbers = true;
  }
}

void UserModel::go_back() {
  routing_.go_back(world_->moment());
  for (const auto& [name, device] : routing_.devices()) lives_.at(device.known_at).mailbox.go_back();
}

}  // namespace ramen::test::simulation
