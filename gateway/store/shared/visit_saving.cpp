#include <algorithm>

#include "gateway/store/shared/visit.hpp"

// The end of a visit: saving what it has done.
namespace ramen::shared {

/// Of the devices that have caught up, or have been forgotten.
std::string Visit::take_fates() {
  std::string frames = context_.shard.take_fates();
  for (const Slot& slot : attempt_->slots) {
    if (slot.held && slot.held->device) frames += Shard::Sharing::take_fates(*slot.held->device);
  }
  return frames;
}

/// Receipts, notes, fallbacks and fates are stored before the save, or a crash would lose them. Presence follows it,
/// since it may be refused.
void Visit::save() {
  Attempt& attempt = *attempt_;
  const Time now = context_.host.now();
  LogSave save{log_};
  std::string fates = take_fates();
  for (Slot& slot : attempt.slots) {
    const bool is_connecting = connecting_ && &slot == attempt.target;
    if (slot.is_removed) {
      save.devices.push_back({slot.old_tag, {slot.id, {}}});
      attempt.must_be_safe = true;
      continue;
    }
    if (slot.held) {
      slot.record = slot.held->record(parts_.holder.losses()->delivered);
      save.devices.push_back({slot.old_tag, slot.held->stored(slot.record, is_connecting)});
    }
    const DeviceProfile& profile = slot.record.state.profile;
    const bool is_held = is_connecting || !slot.lease.empty();
    save.due =
        std::min(save.due, is_held ? std::max(profile.last_used + 3 * context_.renewal(), now + context_.renewal())
                                   : std::min(forget_time(profile, context_.limits), slot.record.catch_up_due()));
  }
  const auto has_lease = [](const auto& follower) { return !follower.second.empty(); };
  if (std::ranges::any_of(attempt.answer.followers, has_lease))
    save.due = std::min(save.due, now + std::chrono::seconds(1));
  // A forgotten device's name may be given to a new one in the same step.
  if (save.devices.size() > 1 && attempt.target && attempt.target->old_tag.empty()) {
    const auto same =
        std::ranges::find(save.devices, attempt.target->id, [](const auto& each) { return each.stored.id; });
    same->stored = save.devices.back().stored;
    if (same != save.devices.end() - 1) save.devices.pop_back();
  }
  // A user's only device deletes what it has acknowledged as it saves, so a second one must not take that meanwhile.
  const auto& known = attempt.snapshot.devices;
  if (connecting_ && known.size() == 1 && !attempt.slots.front().lease.empty() &&
      !attempt.target->held->pending_for_user().empty())
    save.devices.push_back({attempt.slots.front().old_tag, known.front()});
  // A replica that lags must not keep devices from their messages.
  const bool only_connects = connecting_ && attempt.target->held->dropped.empty() && !attempt.topic_switch->has_added();
  if (attempt.must_be_safe) save.safety = only_connects ? Safety::replica_if_able : Safety::replica;

  Tidied tidied = attempt.replay->finish(now);
  fates += attempt.replay->records.take();
  save.is_lasting = !attempt.replay->grants.topics.list().empty();
  tidied.has_waiting = tidied.has_waiting || (save.is_lasting && std::ranges::all_of(attempt.slots, &Slot::is_removed));
  std::size_t added = 0;
  if (listens_) {
    for (const auto& message : entries_after(attempt.user.copy->entries, attempt.snapshot.head.last))
      added += weight_of(*message);
  }
  for (Slot& slot : attempt.slots) {
    if (!slot.held) continue;
    HeldDevice& held = *slot.held;
    if (!held.lease.empty()) {
      held.device->reserved_seq = slot.record.state.numbering.last_seq + seq_block;
      held.untrimmed.start(held.device->loaded->mailbox);
    } else if (held.device) {
      context_.sharing.release(*std::exchange(held.device, nullptr), now);
    }
  }
  attempt.replay->drop_claims();

  bool has_receipts = false;
  for (const auto* events : {&attempt.events, &attempt.replay->events}) {
    for (const Event& event : *events) {
      if (!event.is_presence()) parts_.events.add(event);
      has_receipts = has_receipts || !event.is_presence();
    }
  }
  if (connecting_) parts_.holder.announce(request_.key.user);
  const auto write = [this, save = std::move(save), tidied = std::move(tidied), added](const Result<Nothing>& stored) {
    if (!stored) return on_save_failed(stored.error());
    save_tidied(context_, attempt_->snapshot, tidied, added, save, [this](const Result<Saved>& saved) {
      guarded([&] {
        if (!saved) return on_save_failed(saved.error());
        saved->is_saved() ? on_saved() : on_conflict();
      });
    });
  };
  const Join join = join_for(write);
  if (has_receipts) parts_.events.when_stored(join.step());
  join.add();
  context_.fates.write(request_.key.user, request_.kind == Request::Kind::erase ? "" : fates,
                       [join] { join.finish(); });
  join.finish();
}

/// Only the store knows which of the holds are in a record now.
void Visit::on_save_failed(const Error& error) {
  for (const Slot& slot : attempt_->slots) {
    if (slot.held) std::ranges::move(slot.held->all_holds(), std::back_inserter(maybe_strays_));
  }
  finish(error);
}

/// The holds that this try has made are in no record.
void Visit::on_conflict() {
  if (attempt_->topic_switch) attempt_->topic_switch->undo();
  if (connecting_) parts_.holder.unannounce(request_.key.user);
  try_again();
}

void Visit::on_saved() {
  Attempt& attempt = *attempt_;
  const std::string& user = request_.key.user;
  for (const Event& event : attempt.events) {
    if (event.is_presence()) parts_.events.add(event);
  }
  context_.sharing.count(user, attempt.replay->fates);
  for (const Event& event : attempt.replay->events) {
    if (event.kind == EventKind::unacked) context_.sharing.count_unacked();
  }
  parts_.holder.on_tidied(user, attempt.replay->last());
  for (Slot& slot : attempt.slots) {
    if (!slot.held) continue;
    let_go(context_, user, std::exchange(slot.held->dropped, {}));
    if (slot.is_removed) let_go(context_, user, slot.held->subscriptions);
    if (slot.is_removed) let_go(context_, user, slot.held->kept);
    // Its old holder may only have been paused.
    if (slot.has_vanished && context_.takeover_lines.is_due(context_.host.instant()))
      log::info("taking over devices from a gateway that has died or does not answer");
    if (slot.has_vanished)
      parts_.messenger.tell(
          {Request::Kind::verify, request_.key, {}, slot.old_tag.substr(0, StoredDevice::lease_bytes)});
  }
  if (connecting_) {
    HeldDevice& held = *attempt.target->held;
    held.saved_at = context_.host.now();
    held.backlog.shrink();
    parts_.holder.keep(std::move(attempt.target->held));
    if (connecting_->attachment.is_alive()) {
      connecting_->feed->link(held);
      log::contain([&] { connecting_->opened(Shard::opened(*held.device)); });
    } else {
      parts_.holder.disconnect(held, CloseReason::closed);
    }
  }
  if (!attempt.has_more) return finish(std::move(attempt.answer));
  for (const Slot& slot : attempt.slots) {
    const auto report = std::ranges::find(attempt.answer.report.devices, slot.id, &UserReport::Device::id);
    if (slot.held) finished_[slot.id] = report == attempt.answer.report.devices.end() ? UserReport::Device() : *report;
  }
  begin();
}

}  // namespace ramen::shared
