#include "eager_mailbox.hpp"

#include <algorithm>

namespace ramen::test::simulation {

EagerMailbox::EagerMailbox(World& world, const Limits& limits, std::string_view user, std::string device)
    : world_(&world), limits_(&limits), device_(std::move(device)), name_(std::string(user) + "'s " + device_) {}

void EagerMailbox::fill(const Routing::Device& device) {
  for (; filled_ < device.copies.size(); ++filled_) {
    const Routing::Copy& copy = device.copies[filled_];
    if (std::ranges::count(gone_for_good_, copy.message) > 0) continue;
    if (copy.waited) world_->note("claim", "m{} by {}", copy.message->index, name_);
    push({.message = copy.message,
          .overflowed_at = copy.overflowed ? copy.message->accepted_at : 0,
          .may_be_gone = copy.may_be_gone});
  }
}

void EagerMailbox::push(Copy copy) {
  const Published& message = *copy.message;
  std::erase_if(copies_, [&](const Copy& older) {
    if (!message.replaces(*older.message)) return false;
    note_causes(older);
    if (older.message->device.empty() && !message.device.empty()) kept_for_others_.insert(older.message);
    gone_.push_back(older.message);
    return true;
  });
  const auto comes_later = [&](const Copy& other) { return message.is_sent_before(*other.message); };
  copies_.insert(std::ranges::find_if(copies_, comes_later), copy);
  mark_overflow(message.published_at);
  if (!kept_for_others_.empty()) mark_shared_overflow(message);
}

/// The highest priority is kept first, and within it the newest.
void EagerMailbox::mark_overflow(Time time) {
  Room room(*limits_);
  for (const Priority priority : {Priority::high, Priority::medium, Priority::low}) {
    for (auto copy = copies_.rbegin(); copy != copies_.rend(); ++copy) {
      if (copy->message->priority != priority || copy->message->expires_at <= time) continue;
      if (!room.add(*copy->message) && copy->overflowed_at == 0) copy->overflowed_at = world_->moment();
    }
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
    if (copy != copies_.end() && copy->overflowed_at == 0) copy->overflowed_at = world_->moment();
  }
}

void EagerMailbox::open(bool is_reading) {
  for (Copy& copy : copies_) copy.is_sent = false;
  last_sent_ = 0;
  gap_sent_at_ = 0;
  spared_from_ = world_->moment();
  is_spared_ = is_reading;
  ticks_ = 0;
}

void EagerMailbox::close() {
  is_spared_ = false;
}

void EagerMailbox::tick() {
  // A client has two seconds of credit, and a tick counts for 200 ms at most.
  constexpr unsigned ticks_of_credit = 10;
  if (std::exchange(ticked_at_, world_->now) != world_->now && ++ticks_ >= ticks_of_credit) is_spared_ = false;
}

void EagerMailbox::ack(Seq seq, const Knowledge& knowledge) {
  std::erase_if(copies_, [&](const Copy& copy) {
    if (copy.seq == 0 || copy.seq > seq) return false;
    require(knowledge.covers(*copy.message), "{}'s ack of {} covers m{}, which it has not seen", name_, seq,
            copy.message->index);
    // The reason for its loss may be given for that of a higher number.
    if (!copy.is_sent || seq < highest_sent_) note_causes(copy);
    gone_.push_back(copy.message);
    return true;
  });
  if (gap_.seq == 0 || gap_.seq > seq) return;
  for (std::size_t i = 0; i < causes_.size(); ++i) {
    if (causes_[i] != 0 && causes_[i] < gap_.at) answered_causes_[i] = std::exchange(causes_[i], 0);
  }
  gap_ = {};
}

void EagerMailbox::void_numbers() {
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

void EagerMailbox::crash(const Routing::Device& device) {
  close();
  const std::vector<Copy> before = std::exchange(copies_, {});
  // A message whose claim the crash has undone waits again, whatever became of it.
  std::erase_if(gone_, [&](const Published* message) {
    return std::ranges::count(device.copies, message, &Routing::Copy::message) == 0;
  });
  const std::vector<const Published*> gone = gone_;
  filled_ = 0;
  fill(device);
  for (Copy& copy : copies_) copy.may_be_gone = copy.may_be_gone || std::ranges::count(gone, copy.message) > 0;
  for (const Copy& earlier : before) {
    note_causes(earlier);
    const auto copy = std::ranges::find(copies_, earlier.message, &Copy::message);
    if (copy == copies_.end()) continue;
    copy->overflowed_at = std::max(copy->overflowed_at, earlier.overflowed_at);
    copy->may_be_gone = copy->may_be_gone || earlier.may_be_gone;
  }
  for (std::size_t i = 0; i < causes_.size(); ++i) causes_[i] = std::max(causes_[i], answered_causes_[i]);
  reset_owed_at_ = safe_reset_owed_at_;
  gap_ = {};
}

void EagerMailbox::stop_cleanly() {
  for (const Published* message : std::exchange(gone_, {})) {
    if (std::ranges::count(copies_, message, &Copy::message) == 0) gone_for_good_.push_back(message);
  }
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
  } else {
    send_gap(delivery);
  }
  for (Copy& copy : copies_) {
    if (!copy.is_sent && copy.seq != 0 && copy.seq < delivery.seq) {
      world_->note("overtaken", "m{}", copy.message->index);
      copy.seq = 0;
    }
  }
  return {delivery.seq, message, world_->moment()};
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

const Published& EagerMailbox::send_message(const Delivery& delivery, const Context& context) {
  const std::size_t index = delivery.message->id.low;
  world_->note("send", "{}:m{} to {}", delivery.seq, index, name_);
  const auto copy = std::ranges::find(copies_, index, [](const Copy& each) { return each.message->index; });
  require(copy != copies_.end(), "{} was sent m{}, which is not for it, or was replaced, acknowledged or passed over",
          name_, index);
  const Published& message = *copy->message;
  require(delivery.message->json() == message.json, "{} was sent m{} with other data", name_, index);
  require(!has_expired(*copy), "{} was sent m{}, which has expired", name_, index);
  require(!copy->is_sent, "{} was sent m{} twice on one connection", name_, index);
  number(delivery.seq, copy->seq, true);
  copy->seq = delivery.seq;
  copy->is_sent = true;
  pass_over(&message, context);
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

/// The gateway no longer has what it should have sent before `next`, or, with none, at all.
void EagerMailbox::pass_over(const Published* next, const Context& context) {
  require(reset_owed_at_ == 0 || reset_owed_at_ < gap_sent_at_ || context.knowledge.covers(reset_owed_at_),
          "{} was not told that its numbers have lost their meaning", name_);
  std::erase_if(copies_, [&](const Copy& copy) {
    const Published& message = *copy.message;
    if (copy.is_sent || (next && !message.is_sent_before(*next))) return false;
    if (!may_vanish(copy, context.routing)) {
      require(!must_be_held(copy, context.routing), "{} was not sent m{}, which it should still have", name_,
              message.index);
      require(message.accepted_at < gap_sent_at_ || context.knowledge.covers(message), "{} has lost m{} with no gap",
              name_, message.index);
    }
    gone_.push_back(&message);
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

void EagerMailbox::check_count(std::size_t pending, const Routing& routing) const {
  std::size_t least = 0;
  std::size_t most = 0;
  for (const Copy& copy : copies_) {
    if (must_be_held(copy, routing)) ++least;
    if (!has_expired(copy)) ++most;
  }
  require(least <= pending && pending <= most, "{} is said to have {} pending, not {} to {}", name_, pending, least,
          most);
}

void EagerMailbox::check_list(const std::vector<std::size_t>& pending, const Routing& routing) const {
  auto listed = pending.begin();
  for (const Copy& copy : copies_) {
    if (listed != pending.end() && *listed == copy.message->index && !has_expired(copy)) {
      ++listed;
    } else {
      require(!must_be_held(copy, routing), "{}'s report lacks m{}", name_, copy.message->index);
    }
  }
  require(listed == pending.end(), "{}'s report lists a message out of turn, or one that is not pending", name_);
}

}  // namespace ramen::test::simulation
