#include "gateway/store/shared/holder.hpp"

#include <algorithm>

#include "core/store_errors.hpp"

namespace ramen::shared {

Holder::Holder(Context& context, LiveLogs& logs, EventQueue& events, std::function<void(const std::string&)> tidy)
    : context_(context),
      logs_(logs),
      events_(events),
      tidy_(std::move(tidy)),
      losses_(logs.listen(topic_log(loss_topic))) {}

std::string Holder::new_lease() {
  return fmt::format("{}{:016x}", context_.storage.loop_id(), ++last_lease_);
}

void Holder::announce(const std::string& user) {
  context_.storage.schedule(Context::agenda_of_loop(context_.storage.loop_id()), user_log(user), Time(),
                            Storage::Move::earlier);
}

void Holder::unannounce(const std::string& user) {
  if (by_user_.contains(user)) return;
  context_.storage.schedule(Context::agenda_of_loop(context_.storage.loop_id()), user_log(user), never,
                            Storage::Move::anywhere);
}

void Holder::keep(std::unique_ptr<HeldDevice> held) {
  HeldDevice& kept = *by_user_[held->key.user].emplace_back(std::move(held));
  if (kept.needs_repair || kept.run < context_.storage.run()) start_repair(kept);
}

void Holder::on_tidied(const std::string& user, Position as_of) {
  const auto found = by_user_.find(user);
  if (found == by_user_.end()) return;
  for (const auto& held : found->second) {
    held->untrimmed.erase(as_of, held->pending_for_user());
    held->untrimmed.tidied_to = std::max(held->untrimmed.tidied_to, as_of);
  }
}

HeldDevice* Holder::find(const DeviceKey& key) const {
  const auto found = by_user_.find(key.user);
  if (found == by_user_.end()) return nullptr;
  const auto held = std::ranges::find_if(found->second, [&](const auto& each) { return each->key.name == key.name; });
  return held == found->second.end() || (*held)->is_leaving ? nullptr : held->get();
}

HeldDevice* Holder::find(const std::string& user, std::string_view lease) const {
  const auto found = by_user_.find(user);
  if (found == by_user_.end()) return nullptr;
  const auto held = std::ranges::find_if(found->second, [&](const auto& each) { return each->lease == lease; });
  return held == found->second.end() ? nullptr : held->get();
}

std::vector<std::string> Holder::lost_leases(const std::string& user, const std::vector<StoredDevice>& stored) const {
  std::vector<std::string> leases;
  const auto found = by_user_.find(user);
  if (found == by_user_.end()) return leases;
  for (const auto& held : found->second) {
    if (std::ranges::count(stored, held->lease, &StoredDevice::lease) == 0) leases.push_back(held->lease);
  }
  return leases;
}

HeldDevice* Holder::find(const Device& device) {
  return device.loaded->receiver ? static_cast<HeldDevice*>(device.loaded->receiver) : nullptr;
}

void Holder::in_turn(const std::string& user, const std::string& lease, Work work, Done<Answer> done) {
  const Done<Answer> finish = [this, user, done](Result<Answer> answer) {
    // It may have been finding out whether the device is still held, and nothing else would ask again.
    if (!answer && answer.error().is_retryable()) failed_.push_back(user);
    log::contain([&] { done(std::move(answer)); });
    context_.host.post([this, user] { context_.turns.finish(user); });
  };
  const auto start = [this, user, lease, work = std::move(work), finish] {
    context_.host.post([this, user, lease, work, finish] {
      HeldDevice* held = find(user, lease);
      if (!held) return finish(Answer{false});
      if (const auto error = error_of([&] { work(*held, finish); })) finish(*error);
    });
  };
  if (!context_.turns.add(user, start)) context_.answer_soon(std::move(done), too_busy());
}

void Holder::serve(const Request& request, Done<Answer> done) {
  using Kind = Request::Kind;
  if (request.kind == Kind::ping) return context_.answer_soon(std::move(done), Answer());
  const auto work = [this, request](HeldDevice& held, const Done<Answer>& finish) {
    const Time now = context_.host.now();
    if (request.kind == Kind::release) {
      context_.sharing.detach(*held.device, request.reason, now);
      if (!std::exchange(held.is_leaving, true)) held.device->loaded->profile.last_used = now;
    }
    if (request.kind == Kind::verify && !request.topic.empty()) return save_when_heard(held, request.topic, finish);
    // One that is leaving is let go of first, and the asker then finds it in the store.
    if (held.is_leaving || request.kind == Kind::verify) return maintain(held, finish);
    if (request.kind == Kind::change_topics) return change_topics(held, request, finish);
    if (request.kind == Kind::ack) {
      return events_.ack({held.key, request.seq, request.epoch}, [finish](const Result<std::size_t>& pending) {
        finish(pending ? Result(Answer{true, *pending}) : pending.error());
      });
    }
    logs_.settle([this, request, finish] {
      finish(Answer{
          true,
          0,
          {},
          context_.shard.report(request.key.user, request.device_id, context_.host.now(), request.fate_query())});
    });
  };
  in_turn(request.key.user, request.lease, work, pause_for(request, std::move(done)));
}

/// A letter may be read late, with messages behind it that were published after a grant was taken back. Its asker may
/// even have taken the lease by then, and says so with a `verify`.
Done<Answer> Holder::pause_for(const Request& request, Done<Answer> done) {
  HeldDevice* held = find(request.key.user, request.lease);
  if (held && request.kind == Request::Kind::verify && request.topic.empty()) ++held->doubts;
  const bool takes_back = request.kind == Request::Kind::change_topics &&
                          request.change.kind == TopicChange::Kind::regrant && !request.change.topic.empty();
  if (!held || !takes_back) return done;
  ++held->take_backs;
  return [this, user = request.key.user, lease = request.lease, done = std::move(done)](Result<Answer> answer) {
    if (HeldDevice* still = find(user, lease)) {
      --still->take_backs;
      if (!answer) {
        ++still->doubts;
        failed_.push_back(user);
      }
      still->on_ready(true);
    }
    done(std::move(answer));
  };
}

void Holder::change_topics(HeldDevice& held, const Request& request, const Done<Answer>& done) {
  using Kind = TopicChange::Kind;
  const TopicChange& change = request.change;
  const DeviceProfile& profile = held.device->loaded->profile;
  const NewTopics after =
      topics_after(profile.topics_apart(), change, change.grants ? &*change.grants : nullptr, context_.limits);
  if (change.kind == Kind::read) return done(Answer{true, 0, after.apart});
  if (change.kind == Kind::renew && after.all == profile.topics)
    return done(Answer{true, 0, context_.shard.change_topics(change, context_.host.now()).topics});
  if (change.kind != Kind::add) {
    held.changed_bytes = static_cast<std::uint32_t>(held.record_bytes());
    return switch_topics(held, change, after, done);
  }
  const auto on_read = [this, &held, change, after, done](const Result<Snapshot>& read) {
    if (!read) return done(read.error());
    held.changed_bytes = static_cast<std::uint32_t>(read->device_bytes());
    const auto error =
        error_of([&] { check_room_for_topics(context_, held.key.user, held.key.id(), read->devices, after.all); });
    error ? done(*error) : switch_topics(held, change, after, done);
  };
  read_log(context_, held.user_log->name, summary_only, 0, on_read);
}

/// What was published before the change has been delivered by the time that it is made.
void Holder::switch_topics(HeldDevice& held, const TopicChange& change, const NewTopics& after,
                           const Done<Answer>& done) {
  const std::string& user = held.key.user;
  TopicSwitch& topics = *(switches_[user] = std::make_unique<TopicSwitch>(context_, logs_, user));
  const auto make_change = [this, &held, &topics, change] {
    const auto is_live = [](const Subscription& each) { return each.log->has_heard(0); };
    if (!topics.is_live() || !std::ranges::all_of(held.subscriptions, is_live))
      throw store_unavailable("its notices do not come");
    context_.shard.change_topics(change, context_.host.now());
    topics.finish(held);
  };
  const auto go_on = [this, &held, user, after, done](const std::optional<Error>& error) {
    switches_.erase(user);
    if (error) return done(*error);
    const auto on_answer = [after, done](Result<Answer> saved) {
      if (saved) saved->topics = after.apart;
      done(std::move(saved));
    };
    save(held, Safety::replica, on_answer, true);
  };
  topics.prepare(held.device->loaded->profile.topics, after, [this, make_change, go_on](const Result<Nothing>& ready) {
    if (!ready) return context_.host.post([go_on, error = ready.error()] { go_on(error); });
    logs_.settle([make_change, go_on] { go_on(error_of(make_change)); });
  });
}

void Holder::disconnect(HeldDevice& held, CloseReason reason) {
  context_.shard.disconnect(*held.device, context_.host.now(), reason);
  held.is_leaving = true;
  request_save(held);
}

void Holder::request_save(HeldDevice& held) {
  if (std::exchange(held.is_save_queued, true)) return;
  ++saves_under_way_;
  const auto work = [this](HeldDevice& each, const Done<Answer>& done) {
    each.is_save_queued = false;
    maintain(each, done);
  };
  in_turn(held.key.user, held.lease, work,
          [this, user = held.key.user, lease = held.lease](const Result<Answer>& saved) {
            --saves_under_way_;
            HeldDevice* each = saved ? nullptr : find(user, lease);
            if (each && saved.error().status == Status::too_many) each->is_save_queued = false;
            if (each) failed_.push_back(user);
          });
}

/// In the user's turn. No event tells of it: either it has had one, or whoever took its lease has made one.
void Holder::remove(HeldDevice& held, CloseReason reason) {
  const auto found = by_user_.find(held.key.user);
  held.on_detached(reason);
  std::erase_if(found->second, [&held](const auto& each) { return each.get() == &held; });
  if (found->second.empty()) unannounce(by_user_.extract(found).key());
}

void Holder::on_entries(const std::string& log, std::span<const std::shared_ptr<const Message>> entries) {
  if (!is_user_log(log)) {
    for (const auto& message : entries) {
      if (!message->is_note()) continue;
      for (Device* device : leavers_of(log)) context_.sharing.withdraw(*device, *message, context_.host.now());
    }
    return;
  }
  const User* user = context_.shard.find(subject_of(log));
  if (!user) return;
  for (const Device* device : user->devices) {
    HeldDevice* held = find(*device);
    if (!held) continue;
    for (const auto& message : entries)
      held->untrimmed.add(*message, held->key.name.matches(message->device(), message->app()));
  }
}

std::vector<Device*> Holder::leavers_of(const std::string& log) const {
  std::vector<Device*> devices;
  for (const HeldDevice* held : context_.leavers) {
    if (held->device && std::ranges::any_of(held->left, [&log](const auto& each) { return each->name == log; }))
      devices.push_back(held->device);
  }
  return devices;
}

void Holder::on_missed(const std::string& log, const UserState& saved) {
  if (is_user_log(log)) return;
  for (Device* device : leavers_of(log))
    context_.sharing.miss_withdrawals(*device, subject_of(log), saved.logs.at(0), context_.host.now());
}

void Holder::on_reborn(const std::string& log, Position born) {
  for (const Device* device : context_.sharing.readers_of(log)) {
    HeldDevice* held = find(*device);
    const auto is_sound = [&](const Subscription& each) { return each.log->name == log && each.hold.born == born; };
    if (!held) continue;
    if (is_user_log(log)) {
      // A repair may itself have made it. A save shows whether it has the device.
      unsaved_.emplace_back(held->key.user, true);
    } else if (std::ranges::none_of(held->subscriptions, is_sound)) {
      start_repair(*held);
    }
  }
}

void Holder::on_new_run() {
  for (const auto& [user, devices] : by_user_) {
    for (const auto& held : devices) start_repair(*held);
  }
}

void Holder::start_repair(HeldDevice& held) {
  held.needs_repair = true;
  unsaved_.emplace_back(held.key.user, true);
}

void Holder::doubt_all() {
  for (const auto& [user, devices] : by_user_) {
    for (const auto& held : devices) {
      if (!held->device->loaded->profile.granted.topics.list().empty()) ++held->doubts;
    }
  }
}

void Holder::on_letters_lost() {
  if (!std::exchange(are_letters_lost_, true)) doubt_all();
}

void Holder::verify_all() {
  are_letters_lost_ = false;
  doubt_all();
  for (const auto& [user, devices] : by_user_) unsaved_.emplace_back(user, true);
}

void Holder::tick() {
  constexpr std::size_t most_saves = 2000;
  const Instant now = context_.host.instant();
  if (unsaved_.empty() && checkpoints_.is_due(now)) {
    for (auto& user : context_.sharing.take_changed_users()) unsaved_.emplace_back(std::move(user), false);
    for (auto& user : std::exchange(failed_, {})) unsaved_.emplace_back(std::move(user), true);
  }
  if (renewals_.is_due(now)) renew_some(context_.host.now());
  for (; !unsaved_.empty() && saves_under_way_ < most_saves; unsaved_.pop_back()) {
    const auto found = by_user_.find(unsaved_.back().first);
    if (found == by_user_.end()) continue;
    for (const auto& held : found->second) {
      if (held->device->dirty || unsaved_.back().second) request_save(*held);
    }
  }
  are_payloads_requested_ = false;
  if (context_.shard.wants_payloads()) request_payloads();
}

void Holder::renew_some(Time now) {
  for (const auto& [user, devices] : by_user_) {
    const auto is_due = [&](const auto& held) { return held->saved_at + context_.renewal() <= now; };
    if (std::ranges::none_of(devices, is_due)) continue;
    announce(user);
    unsaved_.emplace_back(user, true);
  }
}

void Holder::request_payloads() {
  if (!std::exchange(are_payloads_requested_, true)) context_.host.post([this] { read_payloads(); });
}

/// After a failure, the next read waits for a tick.
void Holder::read_payloads() {
  if (!context_.shard.wants_payloads()) return;
  std::vector<std::string> logs;
  const MessagePool::Messages headers = context_.sharing.start_read(logs);
  std::map<std::string, std::set<Position>> wanted;
  for (std::size_t i = 0; i < headers.size(); ++i) wanted[logs[i]].insert(headers[i]->position);

  const auto found = std::make_shared<std::map<std::string, Entries>>();
  const Join join([this, logs, headers, found](const std::optional<Error>& error) {
    MessagePool::Messages whole;
    for (std::size_t i = 0; !error && i < headers.size(); ++i) {
      const auto rest = entries_after(found->at(logs[i]), headers[i]->position - 1);
      // One that a failover has taken back may have been published again, further on.
      const bool is_there =
          !rest.empty() && rest.front()->position == headers[i]->position && rest.front()->id == headers[i]->id;
      whole.push_back(is_there ? rest.front() : nullptr);
    }
    are_payloads_requested_ = error.has_value();
    context_.shard.finish_read(whole);
    if (context_.shard.wants_payloads()) request_payloads();
  });
  for (const auto& [log, positions] : wanted) {
    join.add();
    read_entries(context_, log, {positions.begin(), positions.end()},
                 [found, name = log, join](Result<Entries> entries) {
                   if (entries) (*found)[name] = std::move(*entries);
                   join.finish(entries);
                 });
  }
  join.finish();
}

}  // namespace ramen::shared
