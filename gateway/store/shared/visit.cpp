#include "gateway/store/shared/visit.hpp"

#include <algorithm>

#include "core/store_errors.hpp"

// The first half of a visit: finding out which devices it concerns, and who holds them.
namespace ramen::shared {

namespace {

using Kind = Request::Kind;

Error too_contended() {
  return store_unavailable("other gateways keep changing this user");
}

bool is_behind(const DeviceState& state, const std::string& topic, Position position) {
  const auto& topics = state.profile.topics.list();
  const auto found = std::ranges::find(topics, topic);
  return found != topics.end() && state.since[static_cast<std::size_t>(found - topics.begin())] < position;
}

}  // namespace

Visit::Visit(VisitParts parts, Request request, std::optional<Connecting> connecting, Done<Answer> done)
    : context_(parts.context),
      parts_(parts),
      request_(std::move(request)),
      connecting_(std::move(connecting)),
      done_(std::move(done)),
      log_(user_log(request_.key.user)),
      listens_(request_.kind == Kind::connect || request_.kind == Kind::report) {}

void Visit::start() {
  const auto in_turn = [this] {
    has_turn_ = true;
    context_.host.post([this] { guarded([this] { begin(); }); });
  };
  const auto refuse = [this] { context_.host.post([this] { finish(too_busy()); }); };
  const auto when_first = [this, in_turn, refuse] {
    is_first_ = true;
    if (!context_.turns.add(request_.key.user, in_turn)) refuse();
  };
  // A fallback may be waiting for an ack, and a grant must go at once.
  const bool is_urgent = request_.kind == Kind::ack ||
                         (request_.kind == Kind::change_grants && request_.change.kind == TopicChange::Kind::remove);
  if (!context_.requests.add(request_.key.user, when_first, is_urgent)) refuse();
}

void Visit::guarded(const std::function<void()>& step) {
  const auto error = error_of([&] {
    try {
      step();
    } catch (const encoding::Damaged&) {
      throw damaged_log(log_);
    }
  });
  if (error) finish(*error);
}

Join Visit::then(void (Visit::*step)()) {
  return Join([this, step](const std::optional<Error>& error) {
    context_.host.post([this, step, error] { error ? finish(*error) : guarded([this, step] { (this->*step)(); }); });
  });
}

void Visit::finish(Result<Answer> answer) {
  attempt_.reset();
  let_go_of_strays(context_, request_.key.user, std::move(maybe_strays_));
  give_up_turn();
  if (!answer && connecting_) log::contain([&] { connecting_->opened(answer.error()); });
  std::exchange(done_, {})(std::move(answer));
}

void Visit::try_again() {
  if (++tries_ >= most_tries) throw too_contended();
  begin();
}

/// The user's log is listened to before it is read, so that nothing falls between catching up and going live.
void Visit::begin() {
  const auto last = std::exchange(attempt_, std::make_unique<Attempt>());
  if (connecting_ && !connecting_->attachment.is_alive()) return finish(Answer{false});
  const Join join = then(&Visit::read);
  if (context_.storage.run() == 0) context_.storage.check_run(join.step());
  if (listens_) {
    attempt_->user.log = parts_.logs.listen(log_);
    join.add();
    parts_.logs.open(attempt_->user.log, std::nullopt, [this, join](const Result<LiveLogs::CopyRef>& copy) {
      if (copy) attempt_->user.copy = *copy;
      join.finish(copy);
    });
  }
  join.finish();
}

void Visit::read() {
  constexpr std::size_t usual_payload = 2 * kib;
  attempt_->run = context_.storage.run();
  attempt_->read_at = context_.host.now();
  const Join join = then(&Visit::choose);
  const bool only_reads_grants =
      request_.kind == Kind::change_grants && request_.change.kind == TopicChange::Kind::read;
  const Position after = listens_ || (!is_about_one() && !only_reads_grants) ? 0 : summary_only;
  read_log(context_, log_, after, connecting_ ? usual_payload : 0, [this, join](Result<Snapshot> read) {
    if (read) attempt_->snapshot = std::move(*read);
    record_bytes_ = attempt_->snapshot.device_bytes();
    join.finish(read);
  });
}

bool Visit::creates_device() const {
  return connecting_ || (request_.kind == Kind::change_topics && request_.change.kind == TopicChange::Kind::add);
}

bool Visit::is_about_one() const {
  const Kind kind = request_.kind;
  return kind == Kind::connect || kind == Kind::ack || kind == Kind::change_topics || kind == Kind::forget;
}

/// Finishes a request that has nothing to change, and gives whether this is one.
bool Visit::answer_from_summary() {
  const Attempt& attempt = *attempt_;
  const TopicChange::Kind change = request_.change.kind;
  if (request_.kind == Kind::change_topics) {
    if (change == TopicChange::Kind::renew && (!attempt.target || attempt.target->lease.empty())) throw not_connected();
    if (attempt.target ? change != TopicChange::Kind::read : creates_device()) return false;
    finish(Answer{attempt.target != nullptr, 0, topics_after().value_or(NewTopics()).apart});
    return true;
  }
  const bool is_grant = request_.kind == Kind::change_grants;
  const bool makes_log = creates_device() || (is_grant && change == TopicChange::Kind::add);
  const bool has_subject = is_about_one() ? attempt.target != nullptr : attempt.snapshot.head.born != 0;
  if ((makes_log || has_subject) && (!is_grant || change != TopicChange::Kind::read)) return false;
  if (request_.kind == Kind::ack) context_.shard.ack({request_.key, request_.seq, request_.epoch}, context_.host.now());
  finish(Answer{false, 0, {{}, attempt.snapshot.summary.state.grants}});
  return true;
}

void Visit::choose() {
  Attempt& attempt = *attempt_;
  const Time now = context_.host.now();
  if (verify_own()) return;
  for (const StoredDevice& stored : attempt.snapshot.devices) note_device(stored);
  // They go only to a device or lease of the same read, since erasing starts their versions again.
  (connecting_ ? connecting_->request.grants : request_.change.grants) = attempt.snapshot.summary.state.grants;
  choose_target();
  if (answer_from_summary() || ask_holders()) return;

  attempt.replay =
      std::make_shared<UserReplay>(context_.sharing.workspace(), request_.key.user, attempt.snapshot.summary.state);
  for (const Slot& slot : attempt.slots) attempt.replay->add_device(slot.record, !slot.lease.empty());
  attempt.replay->add(attempt.snapshot.entries, attempt.snapshot.head.last);
  if (ask_for_acks()) return;
  if (request_.kind == Kind::report || request_.visits_all || attempt.replay->needs_devices(now)) {
    for (Slot& slot : attempt.slots) {
      slot.may_wait = !slot.is_wanted && slot.lease.empty() && !finished_.contains(slot.id);
      slot.is_wanted = slot.is_wanted || slot.may_wait;
    }
  }
  if (listens_) return read_fallbacks(&Visit::open_topics);
  if (!is_about_one() && std::ranges::none_of(attempt.slots, &Slot::is_wanted)) return read_fallbacks(&Visit::act);
  listens_ = true;
  begin();
}

void Visit::read_fallbacks(void (Visit::*next)()) {
  Attempt& attempt = *attempt_;
  if (request_.kind == Kind::sweep) attempt.due_fallbacks = attempt.replay->due_fallbacks(attempt.read_at);
  if (attempt.due_fallbacks.empty()) return (this->*next)();
  read_entries(context_, log_, attempt.due_fallbacks, [&attempt, join = then(next)](Result<Entries> read) {
    if (read) attempt.fallback_payloads = std::move(*read);
    join.finish(read);
  });
}

/// A device whose holder has not answered for it is taken as after a crash.
void Visit::note_device(const StoredDevice& stored) {
  Slot& slot = attempt_->slots.emplace_back(
      Slot{stored.id, std::string(stored.tag()), std::string(stored.lease()), decode_record(stored.record())});
  DeviceProfile& profile = slot.record.state.profile;
  const Time now = context_.host.now();
  if (slot.lease.empty()) {
    slot.is_removed = forget_time(profile, context_.limits) <= now;
    slot.is_wanted = slot.is_removed || slot.record.catch_up_due() <= now;
    return;
  }
  const bool is_own = slot.lease.starts_with(context_.storage.loop_id());
  slot.has_vanished =
      is_own ? !parts_.holder.has(request_.key.user, slot.lease)
             : lapsed_.contains(slot.lease) ||
                   (request_.kind == Kind::sweep && !request_.lease.empty() && slot.lease.starts_with(request_.lease));
  if (!slot.has_vanished) return;
  void_numbers(slot.record.state, 1);
  note_vanished(slot.record.state, now);
  // A holder that is only cut off may go on sending, until the client connects again.
  slot.record.state.numbering.unsure_until = never;
  slot.is_wanted = true;
  slot.lease.clear();
}

/// Finds the device that the request is about. For one that is new, it checks the limits and makes room.
void Visit::choose_target() {
  Attempt& attempt = *attempt_;
  if (request_.kind == Kind::erase) {
    for (Slot& slot : attempt.slots) slot.is_wanted = slot.is_removed = true;
  }
  if (!is_about_one()) return;
  std::vector<Slot*> staying;
  for (Slot& slot : attempt.slots) {
    if (slot.is_removed) continue;
    staying.push_back(&slot);
    if (slot.id == request_.device_id) attempt.target = &slot;
  }
  if (attempt.target) {
    attempt.target->is_wanted = true;
    attempt.target->is_removed = request_.kind == Kind::forget;
  }
  if (request_.change.is_device_assumed) {
    std::vector<DeviceName> names;
    names.reserve(staying.size());
    for (const Slot* slot : staying) names.push_back(slot->record.state.profile.name);
    check_assumed_device(request_.key, names);
  }
  if (!creates_device()) return;

  // What will be refused must not first end the device's connection.
  if (const auto topics = topics_after(); topics && topics->has_new_own)
    check_room_for_topics(context_, request_.key.user, request_.device_id, attempt.snapshot.devices, topics->all);
  const Seq last_seq = attempt.target ? attempt.target->record.state.numbering.last_seq : 0;
  if (connecting_ &&
      connecting_->request.seq > std::max(max_unknown_seq, last_seq < max_unknown_seq / 2 ? 0 : last_seq + seq_block))
    throw unknown_seq(connecting_->request.seq, last_seq);

  std::ranges::sort(staying, std::greater(), [](const Slot* slot) {
    return claim_to_stay(!slot->lease.empty(), slot->record.state.profile.ephemeral,
                         slot->record.state.profile.last_used);
  });
  for (; !attempt.target && staying.size() >= context_.limits.user_devices; staying.pop_back())
    staying.back()->is_wanted = staying.back()->is_removed = true;
}

/// None unless the request may change them.
std::optional<NewTopics> Visit::topics_after() const {
  if (!connecting_ && request_.kind != Kind::change_topics) return std::nullopt;
  DeviceTopics before = attempt_->target ? attempt_->target->record.state.profile.topics_apart() : DeviceTopics();
  const Grants* grants = nullptr;
  if (const auto& known = connecting_ ? connecting_->request.grants : request_.change.grants) grants = &*known;
  return connecting_ ? ramen::topics_after(std::move(before), connecting_->request, grants, context_.limits)
                     : ramen::topics_after(std::move(before), request_.change, grants, context_.limits);
}

/// For the answers of holders.
Join Visit::start_again() {
  return Join([this](const std::optional<Error>& error) {
    if (error || answer_) return finish(error ? Result<Answer>(*error) : *answer_);
    if (++tries_ >= most_tries) return finish(too_contended());
    start();
  });
}

void Visit::give_up_turn() {
  if (std::exchange(has_turn_, false)) context_.turns.finish(request_.key.user);
  if (std::exchange(is_first_, false)) context_.finish_request(request_.key.user, std::exchange(record_bytes_, 0));
}

/// This loop may still have a device that another has taken, and its shard must not get that device twice. Gives
/// whether it has any.
bool Visit::verify_own() {
  const auto leases = parts_.holder.lost_leases(request_.key.user, attempt_->snapshot.devices);
  if (leases.empty()) return false;
  const Join join = start_again();
  for (const auto& lease : leases) parts_.messenger.ask({Kind::verify, request_.key, {}, lease}, join.step());
  give_up_turn();
  join.finish();
  return true;
}

/// Gives whether any is asked. The turn is given up meanwhile, since a holder may be waiting for this loop too.
bool Visit::ask_holders() {
  const Join join = start_again();
  bool asks = false;
  const Time now = context_.host.now();
  for (const Slot& slot : attempt_->slots) {
    if (slot.lease.empty()) continue;
    const bool is_overdue = slot.record.state.profile.last_used + 3 * context_.renewal() <= now ||
                            is_behind(slot.record.state, request_.topic, request_.owed);
    if (slot.is_wanted && (slot.is_removed || connecting_)) {
      ask(slot, Kind::release, slot.is_removed ? CloseReason::revoked : CloseReason::replaced, join);
    } else if (slot.is_wanted) {
      ask(slot, request_.kind, {}, join);
    } else if (request_.kind == Kind::report && !reports_.contains(slot.lease)) {
      ask(slot, Kind::report, {}, join);
    } else if (request_.kind == Kind::sweep && is_overdue && verified_.insert(slot.lease).second) {
      ask(slot, Kind::verify, {}, join);
    } else {
      continue;
    }
    asks = true;
  }
  if (!asks) return false;
  give_up_turn();
  join.finish();
  return true;
}

/// A new device must not get what another has acknowledged, and only that one's holder may know it yet. Gives whether
/// any is asked to save.
bool Visit::ask_for_acks() {
  const Attempt& attempt = *attempt_;
  const bool is_new = connecting_ && (!attempt.target || attempt.target->record.state.is_new);
  if (!is_new || !attempt.replay->logs().has_waiting_for(request_.key.name, true)) return false;
  const Join join = start_again();
  const std::size_t verified = verified_.size();
  for (const Slot& slot : attempt.slots) {
    if (!slot.lease.empty() && verified_.insert(slot.lease).second) ask(slot, Kind::verify, {}, join);
  }
  if (verified_.size() == verified) return false;
  give_up_turn();
  join.finish();
  return true;
}

void Visit::ask(const Slot& slot, Kind kind, CloseReason reason, const Join& join) {
  Request question = request_;
  question.kind = kind;
  question.lease = slot.lease;
  question.reason = reason;
  join.add();
  parts_.messenger.ask(question, [this, kind, id = slot.id, lease = slot.lease, join](Result<Answer> answer) {
    if (answer && !answer->has_device) {
      lapsed_.insert(lease);
    } else if (answer && kind == Kind::report) {
      for (auto& device : answer->report.devices) {
        if (device.id == id) reports_[lease] = std::move(device);
      }
    } else if (answer && kind == request_.kind) {
      answer_ = *answer;
    }
    join.finish(answer);
  });
}

}  // namespace ramen::shared
