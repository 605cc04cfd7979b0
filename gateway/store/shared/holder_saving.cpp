#include <algorithm>

#include "gateway/store/shared/holder.hpp"

// Saving a held device. All of it is done in its user's turn. The answer says whether it is still held.
namespace ramen::shared {

void Holder::maintain(HeldDevice& held, const Done<Answer>& done) {
  if (!held.needs_repair && !context_.are_holds_old(held.held_at))
    return save(held, Shard::is_low_on_numbers(*held.device) ? Safety::replica : Safety::primary, done);
  context_.storage.check_run(
      [this, &held, done](const Result<Nothing>& checked) { checked ? renew(held, done) : done(checked.error()); });
}

/// Its record then accounts for all that the topic's log has now.
void Holder::save_when_heard(HeldDevice& held, const std::string& topic, const Done<Answer>& done) {
  const auto found = std::ranges::find(held.subscriptions, topic, &Subscription::topic);
  if (found == held.subscriptions.end()) return maintain(held, done);
  logs_.confirm(found->log, [this, &held, done](const Result<Nothing>& heard) {
    heard ? logs_.settle([this, &held, done] { maintain(held, done); }) : done(heard.error());
  });
}

/// The gap of a repair comes once its logs take messages again, so that nothing is lost after the app has reloaded.
void Holder::renew(HeldDevice& held, const Done<Answer>& done) {
  const auto born_before = [](const Subscriptions& all) {
    std::vector<Position> born;
    for (const Subscription& each : all) born.push_back(each.hold.born);
    return born;
  };
  const Join join([this, &held, born_before, before = born_before(held.subscriptions), run = context_.storage.run(),
                   done](const std::optional<Error>& error) {
    held.needs_repair = held.needs_repair || before != born_before(held.subscriptions);
    if (error) return done(*error);
    held.held_at = context_.host.now();
    if (!held.needs_repair) return save(held, Safety::replica, done);
    // It may have connected after the loss, and so have its numbers from an older record.
    if (held.run < run) held.device->loaded->mailbox.skip_numbers(blocks_in_a_loss * seq_block);
    context_.sharing.reset(*held.device);
    const Done<Answer> finish = [this, user = held.key.user, lease = held.lease, done](Result<Answer> saved) {
      if (HeldDevice* still = saved ? find(user, lease) : nullptr) {
        still->needs_repair = still->run < context_.storage.run();
        still->on_ready(true);
      }
      done(std::move(saved));
    };
    announce(held.key.user);
    held.run < run ? reclaim(held, run, finish) : save(held, Safety::replica, finish);
  });
  // Whoever has found the device missing may be letting go of its holds just now.
  for (std::size_t i = 0; held.run < context_.storage.run() && i < held.subscriptions.size(); ++i) {
    Subscription& each = held.subscriptions[i];
    held.dropped.push_back({each.topic, each.hold, nullptr});
    each.hold.token = context_.random();
  }
  renew_holds(context_, held.key.user, held.subscriptions, Safety::replica, join);
  join.finish();
}

/// After the store has gone back, it may have an older record of the device, or none. Only a later connection wins.
void Holder::reclaim(HeldDevice& held, std::uint64_t run, const Done<Answer>& done) {
  read_log(context_, held.user_log->name, summary_only, 0, [this, &held, run, done](const Result<Snapshot>& read) {
    if (!read) return done(read.error());
    const auto stored = std::ranges::find(read->devices, held.key.id(), &StoredDevice::id);
    const bool is_stored = stored != read->devices.end();
    if (is_stored && stored->lease() != held.lease &&
        decode_record(stored->record()).connected_at >= held.connected_at) {
      give_up(held, stored->lease().empty() ? CloseReason::overloaded : CloseReason::replaced);
      return done(Answer{false});
    }
    DeviceRecord record = held.record(losses_->delivered);
    record.state.generation = run;
    LogSave save{held.user_log->name, read->head.version};
    save.devices.push_back({is_stored ? std::string(stored->tag()) : "", held.stored(record, true)});
    save.due = context_.host.now() + 3 * context_.renewal();
    save.safety = Safety::replica;
    context_.storage.save(save, [this, &held, run, done](const Result<Saved>& saved) {
      if (!saved) return done(saved.error());
      if (!saved->is_saved()) return reclaim(held, run, done);
      held.run = run;
      held.untrimmed.block(held.user_log->delivered);
      this->save(held, Safety::replica, done);
    });
  });
}

/// The receipts and fates of what has left its mailbox are stored first, or a crash would lose them. With
/// `is_all_asked`, a last save answers as if it were still held, or the asker would make its change a second time.
void Holder::save(HeldDevice& held, Safety safety, const Done<Answer>& done, bool is_all_asked) {
  const bool is_last = held.is_leaving;
  const bool has_many_fates = Shard::Sharing::fate_bytes(*held.device) > FateKeeper::most_with_device;
  const std::string fates = is_last || has_many_fates ? Shard::Sharing::take_fates(*held.device) : "";
  const DeviceRecord record = held.record(losses_->delivered);
  const auto trash =
      std::make_shared<Untrimmed::Trash>(held.untrimmed.trash(held.pending_for_user(), record.state.passed_over));
  auto save = std::make_shared<DeviceSave>(DeviceSave{held.user_log->name, held.lease, held.stored(record, !is_last)});
  if (is_last) save->due = std::min(forget_time(record.state.profile, context_.limits), record.catch_up_due());
  save->trash.assign(
      trash->positions.begin(),
      trash->positions.begin() + static_cast<std::ptrdiff_t>(std::min(trash->positions.size(), Storage::most_trash)));
  save->trash_weight = trash->weight;
  save->tidied_to = held.untrimmed.tidied_to;
  save->safety = held.dropped.empty() ? safety : Safety::replica;

  const auto on_answer = [this, &held, is_last, is_all_asked, trash, last_seq = record.state.numbering.last_seq,
                          safety = save->safety, doubts = are_letters_lost_ ? 0 : held.doubts,
                          done](const Result<Saved>& saved) {
    if (!saved) {
      failed_.push_back(held.key.user);
      return done(saved.error());
    }
    if (!saved->is_saved()) return on_refused(held, saved->outcome, done);
    context_.schedule(held.user_log->name, saved->due);
    on_saved(held, last_seq, safety);
    held.doubts -= doubts;
    if (doubts > 0) held.on_ready(true);
    trim(held, std::move(*trash), *saved);
    if (is_last) remove(held, CloseReason::closed);
    done(Answer{!is_last || is_all_asked});
  };
  const Join join([this, save, on_answer](const std::optional<Error>& error) {
    error ? on_answer(*error) : context_.storage.save(*save, on_answer);
  });
  join.add();
  context_.fates.write(held.key.user, fates, [join] { join.finish(); });
  events_.when_stored(join.step());
  join.finish();
}

/// Another has taken its lease, unless the store has lost that.
void Holder::on_refused(HeldDevice& held, Saved::Outcome outcome, const Done<Answer>& done) {
  context_.storage.check_run([this, &held, outcome, done](const Result<Nothing>& checked) {
    if (!checked) return done(checked.error());
    if (held.run < context_.storage.run()) {
      held.needs_repair = true;
      return renew(held, done);
    }
    give_up(held, outcome == Saved::Outcome::held_by_another ? CloseReason::replaced : CloseReason::overloaded);
    done(Answer{false});
  });
}

/// It may have made or renewed holds since it lost its lease.
void Holder::give_up(HeldDevice& held, CloseReason reason) {
  let_go_of_strays(context_, held.key.user, held.all_holds());
  remove(held, reason);
}

void Holder::on_saved(HeldDevice& held, Seq last_seq, Safety safety) {
  held.saved_at = context_.host.now();
  held.backlog.shrink();
  if (safety != Safety::replica) return;
  let_go(context_, held.key.user, std::exchange(held.dropped, {}));
  const bool was_low = Shard::is_low_on_numbers(*held.device);
  held.device->reserved_seq = last_seq + seq_block;
  if (was_low) held.on_ready(false);
}

/// A user's only device trims the log as it saves. Otherwise that takes a replay, which must free half to be worth it.
void Holder::trim(HeldDevice& held, Untrimmed::Trash trash, const Saved& saved) {
  auto& positions = trash.positions;
  if (saved.outcome == Saved::Outcome::trimmed && !positions.empty()) {
    held.untrimmed.erase(positions.back(), {});
    trash.all_weight -= trash.weight;
    positions.erase(positions.begin(),
                    positions.begin() + static_cast<std::ptrdiff_t>(std::min(positions.size(), Storage::most_trash)));
    if (!positions.empty()) drop_entries(context_, held.user_log->name, std::move(positions), [](const auto&) {});
  }
  if (trash.all_weight > 0 && 2 * trash.all_weight >= saved.size) tidy_(held.key.user);
}

}  // namespace ramen::shared
