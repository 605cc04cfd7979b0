#include "eager_mailbox.hpp"

#include <algorithm>

namespace ramen::test::simulation {

EagerMailbox::EagerMailbox(World& world, const Limits& limits, std::string_view user, std::string device)
    : world_(&world),
      limits_(&limits),
      device_(std::move(device)),
      name_(std::string(user) + "'s " + device_),
      notices_(limits.mailbox_messages) {}

const EagerMailbox::Copy* EagerMailbox::find(const Published& message) const {
  const auto found = std::ranges::find(copies_, &message, &Copy::message);
  return found == copies_.end() ? nullptr : &*found;
}

const EagerMailbox::Past& EagerMailbox::past(const Published& message) const {
  static const Past none;
  return message.index < pasts_.size() ? pasts_[message.index] : none;
}

EagerMailbox::Past& EagerMailbox::own_past(const Published& message) {
  if (pasts_.size() <= message.index) pasts_.resize(message.index + 1);
  return pasts_[message.index];
}

void EagerMailbox::fill(const Routing::Device& device, const Routing& routing) {
  using Kind = Routing::Change::Kind;
  for (; filled_ < device.changes.size(); ++filled_) {
    const Routing::Change& change = device.changes[filled_];
    if (change.kind == Kind::add) {
      add_copy(change);
    } else if (change.kind == Kind::gain) {
      gain(change, routing);
    } else if (change.kind == Kind::miss || change.kind == Kind::may_miss) {
      miss(change);
    } else if (change.kind == Kind::acked) {
      own_past(*change.message).is_acked = true;
      remove_if([&](const Published& message) { return &message == change.message; }, Fate::acked);
    } else if (change.kind == Kind::take_back) {
      remove_if([&](const Published& message) { return message.topic == change.topic; }, Fate::dropped);
    } else {
      withdraw(change, routing);
    }
  }
}

/// None if it has left for good.
std::optional<EagerMailbox::Copy> EagerMailbox::make_copy(const Routing::Change& change) const {
  const Published& message = *change.message;
  Copy copy{.message = &message,
            .came_at = std::max(message.accepted_at, change.at),
            .due_at = refill_ ? message.accepted_at : std::max(message.accepted_at, change.at),
            .overflowed_at = change.overflowed ? 1 : Moment{0},
            .may_be_gone = change.may_be_gone};
  if (change.overflowed && change.kind == Routing::Change::Kind::add) copy.overflowed_at = message.accepted_at;
  const auto is_it = [&](const Gone& gone) { return gone.message == &message && gone.at > copy.came_at; };
  if (std::ranges::any_of(gone_for_good_, is_it)) return std::nullopt;
  if (!refill_) return copy;
  copy.may_be_gone = copy.may_be_gone || std::ranges::any_of(refill_->gone, is_it);
  for (const Copy& earlier : refill_->copies) {
    if (earlier.message != &message || earlier.came_at < copy.came_at) continue;
    copy.overflowed_at = std::max(copy.overflowed_at, earlier.overflowed_at);
    copy.may_be_gone = copy.may_be_gone || earlier.may_be_gone;
    if (earlier.came_at == copy.came_at) copy.due_at = earlier.due_at;
  }
  return copy;
}

void EagerMailbox::add_copy(const Routing::Change& change) {
  const Published& message = *change.message;
  const auto copy = make_copy(change);
  if (!copy) return;
  if (change.waited || change.was_kept) note(change.waited ? "claim" : "kept", message);
  own_past(message).is_sure = !change.may_be_gone && !change.overflowed;
  push(*copy, message.published_at);
}

void EagerMailbox::gain(const Routing::Change& change, const Routing& routing) {
  const Published& message = *change.message;
  const auto gained = make_copy(change);
  if (!gained) return;
  const auto held = std::ranges::find(copies_, &message, &Copy::message);
  if (!refill_) {
    Past& known = own_past(message);
    known.is_acked = known.is_acked_for_good = false;
    if (held == copies_.end() || !must_be_held(*held, routing)) known.sent_on = 0;
  }
  if (held == copies_.end()) {
    note(change.is_replay ? "replay" : "gain", message);
    return push(*gained, change.time);
  }
  note(change.is_replay ? "replay held" : "gain held", message);
  gain_again(*held, *gained, change.is_replay, routing);
  mark_overflow(change.time);
}

/// The gateway may have lost the one that is held, and may not have given the other.
void EagerMailbox::gain_again(Copy& held, const Copy& gained, bool is_replay, const Routing& routing) {
  const bool is_held = must_be_held(held, routing);
  const bool is_given = !gained.may_be_gone && gained.overflowed_at == 0;
  note_causes(held);
  removed_.push_back(held);
  held.came_at = gained.came_at;
  if (is_given && (is_replay || (!is_held && held.seq == 0))) {
    const Copy before = std::exchange(held, gained);
    if (is_replay) return;
    held.due_at = before.due_at;
    held.first_sent_at = before.first_sent_at;
  } else if (is_replay || !is_held) {
    held.may_be_new = held.seq != 0;
    held.overflowed_at = gained.overflowed_at != 0 ? gained.overflowed_at : held.overflowed_at;
  }
}

void EagerMailbox::miss(const Routing::Change& change) {
  if (!refill_) allow_gap(change.gap);
  if (change.kind != Routing::Change::Kind::miss) return;
  if (!refill_) world_->note(change.gap == Gap::overflow ? "replay overflow" : "replay expired", "{}", name_);
  missed_at_ = change.at;
}

void EagerMailbox::note(const char* what, const Published& message) {
  if (!refill_) world_->note(what, "m{}, {}", message.index, name_);
}

void EagerMailbox::withdraw(const Routing::Change& change, const Routing& routing) {
  const Published& message = *change.message;
  const bool is_sure = change.kind == Routing::Change::Kind::withdraw;
  const Copy* copy = find(message);
  Past& known = own_past(message);
  // One that was replaced for this device alone is still in its log.
  const bool may_have_it =
      copy || kept_for_others_.contains(&message) || std::ranges::count(gone_, &message, &Gone::message) > 0;
  if (may_have_it) known.endings.set(static_cast<std::size_t>(Fate::withdrawn));
  // A device that was away until it expired has taken no note, and a later start may find it again.
  const bool may_be_news =
      filled_ >= filled_for_good_ || (!message.topic.empty() && message.expires_at <= world_->now && !known.was_sent);
  if (may_have_it && !known.is_acked && may_be_news && (known.was_sent || message.published_at <= unsure_until_)) {
    const bool is_owed = is_sure && copy && known.sent_on != 0 && must_be_held(*copy, routing);
    add_notice({&message, change.at, is_owed, !is_open_ && !message.topic.empty()});
  }
  if (!copy) return;
  note(message.once ? "withdraw once" : "withdraw", message);
  if (is_sure) return remove_if([&](const Published& each) { return &each == &message; }, Fate::withdrawn);
  std::ranges::find(copies_, &message, &Copy::message)->may_be_gone = true;
}

void EagerMailbox::add_notice(const Notices::Notice& notice) {
  notices_.add(notice);
  if (notices_.are_too_many()) allow_gap(Gap::overflow);
}

/// For a change that a crash replays or undoes.
void EagerMailbox::remove_if(const std::function<bool(const Published&)>& is_chosen, Fate fate) {
  std::erase_if(copies_, [&](const Copy& copy) {
    if (!is_chosen(*copy.message)) return false;
    if (fate == Fate::dropped) note("take back", *copy.message);
    note_causes(copy);
    leave(copy, fate);
    removed_.push_back(copy);
    return true;
  });
}

/// It may have left before, in another way.
void EagerMailbox::leave(const Copy& copy, std::optional<Fate> fate) {
  auto& endings = own_past(*copy.message).endings;
  if (fate) endings.set(static_cast<std::size_t>(*fate));
  if (has_expired(copy)) endings.set(static_cast<std::size_t>(Fate::expired));
  if (copy.overflowed_at != 0 || copy.message->damaged) endings.set(static_cast<std::size_t>(Fate::dropped));
}

void EagerMailbox::overflow(Copy& copy) {
  if (copy.overflowed_at == 0) copy.overflowed_at = world_->moment();
  own_past(*copy.message).endings.set(static_cast<std::size_t>(Fate::dropped));
}

void EagerMailbox::push(Copy copy, Time time) {
  const Published& message = *copy.message;
  // A gain that leaves it out replaces nothing.
  const bool has_come = copy.came_at == message.accepted_at || (!copy.may_be_gone && copy.overflowed_at == 0);
  std::erase_if(copies_, [&](const Copy& older) {
    if (!has_come || !message.replaces(*older.message)) return false;
    note_causes(older);
    if (older.message->device.empty() && !message.device.empty()) kept_for_others_.insert(older.message);
    leave(older, Fate::replaced);
    note_gone(*older.message);
    return true;
  });
  const auto comes_later = [&](const Copy& other) { return message.is_sent_before(*other.message); };
  copies_.insert(std::ranges::find_if(copies_, comes_later), copy);
  mark_overflow(time);
  if (!kept_for_others_.empty()) mark_shared_overflow(message);
}

/// The highest priority is kept first, and within it the newest.
void EagerMailbox::mark_overflow(Time time) {
  Room room(*limits_);
  bool all_fit = true;
  for (const Priority priority : {Priority::high, Priority::medium, Priority::low}) {
    for (auto copy = copies_.rbegin(); copy != copies_.rend(); ++copy) {
      if (copy->message->priority != priority || copy->message->expires_at <= time) continue;
      all_fit = room.add(*copy->message);
      if (!all_fit) overflow(*copy);
    }
  }
  if (!all_fit) mark_overtaken_overflow(time);
}

/// One that was sent may go before older ones that were gained afterwards.
void EagerMailbox::mark_overtaken_overflow(Time time) {
  for (Copy& copy : copies_) {
    if (copy.first_sent_at == 0 || copy.overflowed_at != 0 || copy.message->expires_at <= time) continue;
    Room room(*limits_);
    for (const Copy& other : copies_) {
      const bool may_outlast = other.message->priority < copy.message->priority || other.may_follow(copy);
      if (may_outlast && other.message->expires_at > time) room.add(*other.message);
    }
    if (!room.add(*copy.message)) overflow(copy);
  }
}

/// Those that are kept for other devices take room in the log of the messages to all of a user's devices.
void EagerMailbox::mark_shared_overflow(const Published& newest) {
  const auto shares_lane = [&](const Published& message) {
    return message.topic.empty() && message.device.empty() && message.priority == newest.priority &&
           message.expires_at > newest.published_at;
  };
  if (!newest.topic.empty() || !newest.device.empty()) return;
  std::vector<const Published*> lane;
  for (const Published* message : kept_for_others_) {
    if (shares_lane(*message)) lane.push_back(message);
  }
  for (const Copy& copy : copies_) {
    if (shares_lane(*copy.message)) lane.push_back(copy.message);
  }
  std::ranges::sort(lane, std::greater(), &Published::accepted_at);
  Room room(*limits_);
  for (const Published* message : lane) {
    if (room.add(*message)) continue;
    allow_gap(Gap::overflow);
    const auto copy = std::ranges::find(copies_, message, &Copy::message);
    if (copy != copies_.end()) overflow(*copy);
    own_past(*message).endings.set(static_cast<std::size_t>(Fate::dropped));
  }
}

void EagerMailbox::open(Moment requested_at, bool is_reading) {
  requested_at_ = requested_at;
  is_open_ = may_be_online_ = true;
  notices_.open();
  for (Copy& copy : copies_) copy.is_sent = false;
  last_sent_ = 0;
  gap_sent_at_ = 0;
  spared_from_ = world_->moment();
  is_spared_ = is_reading;
  ticks_ = 0;
}

void EagerMailbox::close() {
  is_open_ = is_spared_ = false;
}

void EagerMailbox::tick() {
  // A client has two seconds of credit, and a tick counts for 200 ms at most.
  constexpr unsigned ticks_of_credit = 10;
  if (std::exchange(ticked_at_, world_->now) != world_->now && ++ticks_ >= ticks_of_credit) is_spared_ = false;
}

std::vector<Acked> EagerMailbox::ack(Seq seq, const Context& context) {
  notices_.ack(seq, context.knowledge, name_);
  std::vector<Acked> acked;
  for (Copy& copy : copies_) {
    if (!copy.may_be_new || copy.seq == 0 || copy.seq > seq) continue;
    copy.seq = 0;
    copy.is_sent = copy.may_be_new = false;
    copy.may_be_gone = true;
  }
  std::erase_if(copies_, [&](const Copy& copy) {
    if (copy.seq == 0 || copy.seq > seq) return false;
    require(context.knowledge.covers(*copy.message, copy.due_at), "{}'s ack of {} covers m{}, which it has not seen",
            name_, seq, copy.message->index);
    // The reason for its loss may be given for that of a higher number.
    if (!copy.is_sent || seq < highest_sent_) note_causes(copy);
    acked.push_back({copy.message, must_be_held(copy, context.routing)});
    own_past(*copy.message).is_acked = true;
    leave(copy, Fate::acked);
    note_gone(*copy.message);
    return true;
  });
  if (gap_.seq == 0 || gap_.seq > seq) return acked;
  for (std::size_t i = 0; i < causes_.size(); ++i) {
    if (causes_[i] != 0 && causes_[i] < gap_.at) answered_causes_[i] = std::exchange(causes_[i], 0);
  }
  gap_ = {};
  return acked;
}

void EagerMailbox::void_numbers() {
  notices_.void_numbers();
  for (Copy& copy : copies_) {
    copy.seq = 0;
    copy.is_sent = false;
  }
  gap_ = {};
}

void EagerMailbox::owe_reset(bool is_safe) {
  allow_gap(Gap::reset);
  reset_owed_at_ = world_->moment();
  if (is_safe) safe_reset_owed_at_ = reset_owed_at_;
}

void EagerMailbox::crash(const Routing::Device& device, const Routing& routing, Moment committed_until) {
  close();
  note_vanished();
  const auto has_change = [&](const Published* message, auto is_it) {
    return std::ranges::any_of(device.changes,
                               [&](const auto& each) { return each.message == message && is_it(each); });
  };
  const auto brings_it = [](const Routing::Change& change) {
    return change.kind == Routing::Change::Kind::add || change.kind == Routing::Change::Kind::gain;
  };
  for (Past& each : pasts_) {
    if (each.sent_on > committed_until) each.sent_on = 0;
    each.is_acked = each.is_acked_for_good;
    each.is_sure = each.is_acked_for_good;
  }
  notices_.crash([&](Notices::Notice& notice) {
    notice.is_owed = notice.is_owed && past(*notice.message).sent_on != 0 && has_change(notice.message, brings_it);
    notice.may_lapse = !notice.message->topic.empty();
    return has_change(notice.message, [&](const auto& change) { return change.at == notice.at; });
  });
  if (notices_.are_too_many()) allow_gap(Gap::overflow);

  std::vector<Copy> before = std::exchange(copies_, {});
  // A message whose claim the crash has undone waits again, whatever became of it.
  std::erase_if(gone_, [&](const Gone& gone) { return !has_change(gone.message, brings_it); });
  for (const Copy& earlier : before) {
    note_causes(earlier);
    leave(earlier);
  }
  std::ranges::move(std::exchange(removed_, {}), std::back_inserter(before));
  refill_ = Refill{gone_, std::move(before)};
  filled_ = missed_at_ = 0;
  fill(device, routing);
  refill_.reset();
  for (std::size_t i = 0; i < causes_.size(); ++i) causes_[i] = std::max(causes_[i], answered_causes_[i]);
  reset_owed_at_ = safe_reset_owed_at_;
  gap_ = {};
}

/// The next start is within a second.
void EagerMailbox::note_vanished() {
  if (may_be_online_) unsure_until_ = world_->now + std::chrono::seconds(1);
}

void EagerMailbox::go_back() {
  note_vanished();
  owe_reset(true);
}

void EagerMailbox::stop_cleanly() {
  for (const Gone& gone : std::exchange(gone_, {})) {
    if (!holds(*gone.message)) gone_for_good_.push_back(gone);
  }
  for (Past& each : pasts_) each.is_acked_for_good = each.is_acked;
  notices_.stop_cleanly();
  removed_.clear();
  filled_for_good_ = filled_;
  may_be_online_ = false;
  answered_causes_ = {};
}

void EagerMailbox::note_causes(const Copy& copy) {
  if (may_be_dropped(copy) || (copy.overflowed_at != 0 && copy.seq != 0)) allow_gap(Gap::overflow);
  if (copy.message->has_default_ttl && has_expired(copy)) allow_gap(Gap::expired);
  if (copy.message->damaged) allow_gap(Gap::reset);
}

Sent EagerMailbox::send(const Delivery& delivery, const Context& context) {
  const Published* message = nullptr;
  if (delivery.message) {
    message = &send_message(delivery, context);
  } else if (delivery.withdrawn) {
    message = &send_withdrawal(delivery, context);
  } else {
    send_gap(delivery);
  }
  notices_.void_numbers_below(delivery.seq);
  for (Copy& copy : copies_) {
    if (!copy.is_sent && copy.seq != 0 && copy.seq < delivery.seq) {
      world_->note("overtaken", "m{}", copy.message->index);
      copy.seq = 0;
    }
  }
  return {delivery.seq, message, world_->moment(), delivery.withdrawn != nullptr};
}

void EagerMailbox::send_gap(const Delivery& delivery) {
  constexpr std::array<const char*, gap_names.size()> notes{"gap", "gap overflow", "gap reset", "gap expired"};
  const auto reason = static_cast<std::size_t>(delivery.gap);
  world_->note(notes[reason], "{} to {}", delivery.seq, name_);
  for (const Copy& copy : copies_) {
    if (!copy.is_sent) note_causes(copy);
  }
  for (const Published* message : kept_for_others_) {
    if (message->has_default_ttl && message->expires_at <= world_->now) allow_gap(Gap::expired);
  }
  require(causes_[reason] != 0, "{} was sent the gap {} without cause", name_, gap_names[reason]);
  number(delivery.seq, gap_.seq, false);
  gap_sent_at_ = world_->moment();
  if (delivery.seq != gap_.seq) gap_ = {delivery.seq, nullptr, gap_sent_at_};
}

const Published& EagerMailbox::send_withdrawal(const Delivery& delivery, const Context& context) {
  const std::size_t index = delivery.withdrawn->low;
  Notices::Notice* notice = notices_.find(index);
  world_->note(notice && notice->is_owed ? "send withdrawn" : "send withdrawn, in doubt", "{}:m{} to {}", delivery.seq,
               index, name_);
  require(notice != nullptr, "{} was told without cause that m{} is withdrawn", name_, index);
  require(!notice->is_sent, "{} was told twice on one connection that m{} is withdrawn", name_, index);
  check_gap_told(context);
  number(delivery.seq, notice->seq, true);
  notice->seq = delivery.seq;
  notice->is_sent = notice->was_sent = true;
  std::erase_if(copies_, [&](const Copy& copy) {
    if (copy.message != notice->message) return false;
    note_causes(copy);
    note_gone(*copy.message);
    return true;
  });
  return *notice->message;
}

const Published& EagerMailbox::send_message(const Delivery& delivery, const Context& context) {
  const std::size_t index = delivery.message->id.low;
  world_->note("send", "{}:m{} to {}", delivery.seq, index, name_);
  const auto copy = std::ranges::find(copies_, index, [](const Copy& each) { return each.message->index; });
  require(copy != copies_.end(), "{} was sent m{}, which is not for it, or has left or been passed over", name_, index);
  const Published& message = *copy->message;
  require(delivery.message->json() == message.json, "{} was sent m{} with other data", name_, index);
  require(!has_expired(*copy), "{} was sent m{}, which has expired", name_, index);
  const bool may_be_new = std::exchange(copy->may_be_new, false);
  require(!copy->is_sent || may_be_new, "{} was sent m{} twice on one connection", name_, index);
  number(delivery.seq, copy->seq, !may_be_new);
  if (copy->first_sent_at == 0) copy->first_sent_at = world_->moment();
  copy->seq = delivery.seq;
  copy->is_sent = copy->was_sent = true;
  copy->may_be_gone = false;
  Past& known = own_past(message);
  known.was_sent = true;
  if (known.sent_on == 0) known.sent_on = requested_at_;
  const Copy sent = *copy;
  pass_over(&sent, context);
  return message;
}

/// A number that is not kept is above all before it, so none names two things.
void EagerMailbox::number(Seq seq, Seq had, bool must_keep) {
  require(seq > last_sent_, "{} was sent {} after {}", name_, seq, last_sent_);
  if (seq == had) {
    world_->note("number kept", "{}", seq);
  } else {
    require(seq > highest_sent_, "{} was given {}, though its numbers had reached {}", name_, seq, highest_sent_);
    require(had == 0 || !must_keep, "{} was sent as {} what still had the number {}", name_, seq, had);
  }
  last_sent_ = seq;
  highest_sent_ = std::max(highest_sent_, seq);
}

void EagerMailbox::check_drained(const Context& context) {
  pass_over(nullptr, context);
}

void EagerMailbox::check_gap_told(const Context& context) const {
  require(reset_owed_at_ == 0 || reset_owed_at_ < gap_sent_at_ || context.knowledge.covers(reset_owed_at_),
          "{} was not told that its numbers have lost their meaning", name_);
  require(missed_at_ == 0 || missed_at_ < gap_sent_at_ || context.knowledge.covers(missed_at_),
          "{} was not told that its replay lacks messages", name_);
}

/// The gateway no longer has what it should have sent before `next`, or, with none, at all.
void EagerMailbox::pass_over(const Copy* next, const Context& context) {
  check_gap_told(context);
  const auto is_covered = [&](Moment moment) { return moment < gap_sent_at_ || context.knowledge.covers(moment); };
  notices_.pass_over(world_->now, is_covered, name_);
  std::erase_if(copies_, [&](const Copy& copy) {
    const Published& message = *copy.message;
    if (copy.is_sent || (next && (!message.is_sent_before(*next->message) || copy.may_follow(*next)))) return false;
    if (!may_vanish(copy, context.routing)) {
      require(!must_be_held(copy, context.routing), "{} was not sent m{}, which it should still have", name_,
              message.index);
      require(copy.due_at < gap_sent_at_ || context.knowledge.covers(message, copy.due_at),
              "{} has lost m{} with no gap", name_, message.index);
    }
    leave(copy);
    note_gone(message);
    return true;
  });
}

/// A topic's message counts as replaced even for a device that had unsubscribed by then.
bool EagerMailbox::may_vanish(const Copy& copy, const Routing& routing) const {
  const Published& message = *copy.message;
  return copy.may_be_gone || (has_expired(copy) && !message.has_default_ttl) ||
         (!message.topic.empty() && routing.is_replaced(message, device_));
}

bool EagerMailbox::must_be_held(const Copy& copy, const Routing& routing) const {
  const bool may_be_lost = may_be_dropped(copy) || (copy.overflowed_at != 0 && copy.seq != 0);
  return !may_be_lost && !has_expired(copy) && !copy.message->damaged && !may_vanish(copy, routing);
}

EagerMailbox::Count EagerMailbox::count(const Routing& routing) const {
  Count count;
  for (const Copy& copy : copies_) {
    if (must_be_held(copy, routing)) ++count.least;
    if (!has_expired(copy)) ++count.most;
  }
  return count;
}

EagerMailbox::Standing EagerMailbox::standing(const Published& message, const Routing& routing) const {
  const Copy* copy = find(message);
  return {likelihood(copy && must_be_held(*copy, routing), copy && !has_expired(*copy)),
          likelihood(copy && copy->was_sent, past(message).was_sent), past(message).is_sure};
}

bool EagerMailbox::may_have_ended(const Published& message, Fate fate) const {
  if (past(message).endings[static_cast<std::size_t>(fate)]) return true;
  const Copy* copy = find(message);
  const bool is_shared = kept_for_others_.contains(&message);
  if (fate == Fate::expired) return (copy || is_shared) && message.expires_at <= world_->now;
  return fate == Fate::dropped && copy && (copy->overflowed_at != 0 || message.damaged);
}

void EagerMailbox::check_list(const std::vector<std::size_t>& pending, const Routing& routing) const {
  std::vector<const Copy*> listed;
  for (const std::size_t index : pending) {
    const auto copy = std::ranges::find(copies_, index, [](const Copy& each) { return each.message->index; });
    require(copy != copies_.end() && !has_expired(*copy), "{}'s report lists m{}, which is not pending", name_, index);
    for (const Copy* earlier : listed) {
      require(earlier->message->is_sent_before(*copy->message) || copy->may_follow(*earlier),
              "{}'s report lists m{} out of turn", name_, index);
    }
    listed.push_back(&*copy);
  }
  for (const Copy& copy : copies_) {
    require(!must_be_held(copy, routing) || std::ranges::count(listed, &copy) > 0, "{}'s report lacks m{}", name_,
            copy.message->index);
  }
}

}  // namespace ramen::test::simulation
