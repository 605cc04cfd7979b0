#include <algorithm>

#include "core/store_errors.hpp"
#include "gateway/store/shared/visit.hpp"

// The middle of a visit: catching up and acting.
namespace ramen::shared {

void Visit::open_topics() {
  Attempt& attempt = *attempt_;
  std::map<std::string, Position, std::less<>> needed;
  const auto need = [&needed](std::string_view topic, Position after) {
    Position& lowest = needed.try_emplace(std::string(topic), after).first->second;
    lowest = std::min(lowest, after);
  };
  need(loss_topic, summary_only);
  for (const Slot& slot : attempt.slots) {
    if (!slot.is_wanted) continue;
    const DeviceState& state = slot.record.state;
    const auto& topics = state.profile.topics.list();
    for (std::size_t i = 0; i < topics.size(); ++i) need(topics[i], needed_after(state, state.since[i], nullptr));
    for (const auto& list : state.lists) {
      if (!list.topic.empty()) need(list.topic, needed_after(state, summary_only, &list));
    }
    if (!topics.empty()) need(loss_topic, slot.record.loss_position);
  }

  const auto changed = topics_after();
  const Join join = then(&Visit::settle);
  for (const auto& [topic, after] : needed) open_topic(topic, after, join);
  const TopicSet before = attempt.target ? attempt.target->record.state.profile.topics : TopicSet();
  attempt.topic_switch = std::make_unique<TopicSwitch>(context_, parts_.logs, request_.key.user);
  attempt.topic_switch->prepare(before, changed.value_or(NewTopics{{}, before}), join.step());
  renew(join);
  join.finish();
}

void Visit::open_topic(const std::string& topic, Position after, const Join& join) {
  OpenLog& opened = attempt_->topics[topic];
  opened.log = parts_.logs.listen(topic_log(topic));
  join.add();
  parts_.logs.open(opened.log, after, [&opened, join](const Result<LiveLogs::CopyRef>& copy) {
    if (copy) opened.copy = *copy;
    join.finish(copy);
  });
}

/// Holds are renewed when they are old, and when the store may have lost them.
void Visit::renew(const Join& join) {
  const Time now = context_.host.now();
  for (Slot& slot : attempt_->slots) {
    if (!slot.is_wanted) continue;
    DeviceRecord& record = slot.record;
    const auto& topics = record.state.profile.topics.list();
    for (std::size_t i = 0; i < topics.size(); ++i)
      slot.subscriptions.push_back({topics[i], record.holds[i], attempt_->topics.at(topics[i]).log});
    const bool is_old = context_.are_holds_old(record.held_at);
    const bool may_be_lost = has_checked_logs_ || record.state.generation < attempt_->run;
    if (slot.is_removed || (!is_old && !may_be_lost)) continue;
    record.held_at = now;
    renew_holds(context_, request_.key.user, slot.subscriptions, Safety::replica_if_able, join);
    for (const Subscription& each : slot.subscriptions) maybe_strays_.push_back({each.topic, each.hold, nullptr});
  }
}

void Visit::settle() {
  parts_.logs.settle([this] {
    guarded([this] {
      if (!has_heard_all()) return try_again();
      act();
    });
  });
}

/// Whether this loop has heard its logs as far as the store has shown that they go. A device may have heard what a
/// failover then took back, so its own positions are cause for one look only.
bool Visit::has_heard_all() {
  Attempt& attempt = *attempt_;
  const auto is_live = [](const auto& each) { return each.second.log->has_heard(0); };
  if (!attempt.user.log->has_heard(0) || !attempt.topic_switch->is_live() ||
      !std::ranges::all_of(attempt.topics, is_live))
    return false;

  std::vector<LiveLogs::Live*> doubtful;
  if (attempt.user.log->delivered < attempt.snapshot.head.last) doubtful.push_back(attempt.user.log.get());
  const auto look_for = [&](const std::string& topic, Position position) {
    LiveLogs::Live* log = attempt.topics.at(topic).log.get();
    if (position <= log->delivered || position <= looked_for_[topic]) return;
    looked_for_[topic] = position;
    if (std::ranges::count(doubtful, log) == 0) doubtful.push_back(log);
  };
  for (const Slot& slot : attempt.slots) {
    if (!slot.is_wanted) continue;
    for (std::size_t i = 0; i < slot.subscriptions.size(); ++i) {
      const auto& [topic, hold, log] = slot.subscriptions[i];
      look_for(topic, slot.record.state.since[i]);
      if (log->born != hold.born && !has_checked_logs_) doubtful.push_back(log.get());
    }
    for (const auto& list : slot.record.state.lists) {
      for (std::size_t i = 0; i < list.items.size() && !list.topic.empty(); ++i)
        look_for(list.topic, list.items[i].position);
    }
  }
  for (LiveLogs::Live* log : doubtful) parts_.logs.check(*log);
  has_checked_logs_ = has_checked_logs_ || !doubtful.empty();
  return doubtful.empty();
}

/// All in one step, so that no entry is delivered between a device's catching up and its being saved or going live.
void Visit::act() {
  Attempt& attempt = *attempt_;
  if (connecting_ && !connecting_->attachment.is_alive()) return finish(Answer{false});
  if (listens_) attempt.replay->add(attempt.user.copy->entries, attempt.user.log->delivered);
  const Time now = context_.host.now();
  {
    const EventQueue::Capture capture(parts_.events, attempt.events);
    std::size_t bytes = 0;
    for (Slot& slot : attempt.slots) {
      if (!slot.is_wanted) continue;
      // The store does nothing else during a save. One that is about a device leaves the others to the next sweep.
      if (slot.may_wait && bytes > 256 * kib) {
        attempt.has_more = request_.kind == Request::Kind::report || request_.kind == Request::Kind::sweep;
        continue;
      }
      adopt(slot);
      bytes += slot.held->record_bytes();
      if (!slot.is_removed) continue;
      slot.held->device = nullptr;
      context_.shard.forget(request_.key.user, slot.id, now);
    }
    if (!attempt.target && creates_device()) {
      attempt.target = &attempt.slots.emplace_back(
          Slot{request_.device_id,
               {},
               {},
               context_.sharing.new_device(request_.key.name, request_.change.ephemeral, attempt.replay->last(), now)});
      attempt.target->record.state.generation = attempt.run;
      attempt.must_be_safe = true;
      adopt(*attempt.target);
    }
    attempt.answer = carry_out();
    attempt.replay->fall_back(attempt.due_fallbacks, attempt.fallback_payloads);
  }
  save();
}

void Visit::adopt(Slot& slot) {
  Attempt& attempt = *attempt_;
  DeviceRecord& record = slot.record;
  DeviceState& state = record.state;
  const std::string& user = request_.key.user;
  if (slot.has_vanished && !is_internal(user))
    parts_.events.add(presence_of(user, state.profile, CloseReason::vanished));
  if (state.generation < attempt.run) {
    void_numbers(state, blocks_in_a_loss);
    reset_state(state, attempt.run);
  }

  slot.held = std::make_unique<HeldDevice>(context_, DeviceKey{user, state.profile.name});
  HeldDevice& held = *slot.held;
  held.user_log = attempt.user.log;
  held.subscriptions = std::move(slot.subscriptions);
  for (const auto& [topic, token] : record.kept_holds) held.kept.push_back({topic, {token, 0}, nullptr});
  held.backlog.user = attempt.replay;
  held.run = std::max(state.generation, attempt.run);
  held.held_at = record.held_at;
  held.connected_at = record.connected_at;

  std::vector<TopicSource> sources;
  for (const auto& [topic, opened] : attempt.topics) {
    const auto is_listed = [&name = topic](const DeviceState::List& list) { return list.topic == name; };
    const bool is_held = state.profile.topics.has(topic);
    if (!is_held && std::ranges::none_of(state.lists, is_listed)) continue;
    sources.push_back({topic, &opened.copy->saved, &opened.copy->entries, opened.log->born == 0});
    if (!is_held) held.add_left(opened.log);
  }
  const bool has_lost_hold = !std::ranges::equal(record.holds, held.subscriptions, {}, &Hold::born,
                                                 [](const Subscription& each) { return each.hold.born; });
  const ConnectRequest* connecting = connecting_ && &slot == attempt.target ? &connecting_->request : nullptr;
  if (connecting) state.numbering.unsure_until = std::min(state.numbering.unsure_until, context_.host.now());
  held.device = &context_.sharing.adopt(user, record, sources, attempt.topics.find(loss_topic)->second.copy->entries,
                                        connecting, held.backlog, context_.host.now());
  if (has_lost_hold) context_.sharing.reset(*held.device);
}

Answer Visit::carry_out() {
  Attempt& attempt = *attempt_;
  Shard& shard = context_.shard;
  const Time now = context_.host.now();
  Answer answer;
  if (request_.kind == Request::Kind::ack)
    answer.pending = shard.ack({request_.key, request_.seq, request_.epoch}, now);
  if (request_.kind == Request::Kind::change_topics) answer.topics = shard.change_topics(request_.change, now).topics;
  if (request_.kind == Request::Kind::change_grants) change_grants();
  if (request_.kind == Request::Kind::change_grants || request_.kind == Request::Kind::sweep) return followers();
  if (request_.kind == Request::Kind::report) return report();
  if (request_.kind == Request::Kind::erase) {
    attempt.replay->erase();
    attempt.must_be_safe = true;
  }
  if (connecting_) {
    HeldDevice& held = *attempt.target->held;
    constexpr std::size_t short_backlog = 64;
    if (context_.is_memory_full() && held.device->loaded->mailbox.size() > short_backlog) throw no_room_for_mailbox();
    shard.connect(connecting_->request, held, now);
    held.lease = parts_.holder.new_lease();
    held.connected_at = std::max(now, held.connected_at + Duration(1));
  }
  if (connecting_ || request_.kind == Request::Kind::change_topics) {
    attempt.topic_switch->finish(*attempt.target->held);
    attempt.must_be_safe = true;
  }
  return answer;
}

void Visit::change_grants() {
  Attempt& attempt = *attempt_;
  const std::string& user = request_.key.user;
  Grants& grants = attempt.replay->grants;
  TopicSet after = grants_after(grants.topics, {user, request_.change.kind, request_.change.topic}, context_.limits);
  // They count as the subscriptions of one more device.
  if (request_.change.kind == TopicChange::Kind::add && after != grants.topics)
    check_room_for_topics(context_, user, "", attempt.snapshot.devices, after);
  const auto time = static_cast<std::uint64_t>(context_.host.now().time_since_epoch().count());
  grants = {std::move(after), std::max(grants.version + 1, time)};
  attempt.must_be_safe = true;
}

/// A device that is made after this save has the grants from the start. A sweep finds the connected ones that a gateway
/// did not live to tell; the others follow when they connect.
Answer Visit::followers() const {
  const Grants& grants = attempt_->replay->grants;
  Answer answer{true, 0, {{}, grants}};
  for (const Slot& slot : attempt_->slots) {
    const DeviceProfile& profile = slot.record.state.profile;
    const bool is_behind =
        !slot.lease.empty() && profile.granted.version < grants.version && profile.granted.topics != grants.topics;
    if (!slot.is_removed && (is_behind || request_.kind == Request::Kind::change_grants))
      answer.followers.emplace_back(profile.name, slot.lease);
  }
  return answer;
}

Answer Visit::report() {
  Attempt& attempt = *attempt_;
  const Time now = context_.host.now();
  Answer answer;
  UserReport local = context_.shard.report(request_.key.user, request_.device_id, now, request_.fate_query());
  attempt.replay->expire(now);
  if (request_.query) {
    FateWriter waiting;
    attempt.replay->logs().write_waiting(*request_.query, now, waiting);
    answer.report.fates = waiting.take();
  }
  answer.report.waiting = attempt.replay->waiting();
  for (const Slot& slot : attempt.slots) {
    const auto here = std::ranges::find(local.devices, slot.id, &UserReport::Device::id);
    const bool is_here = slot.lease.empty() || slot.lease.starts_with(context_.storage.loop_id());
    if (slot.is_removed) continue;
    if (!is_here) {
      answer.report.devices.push_back(reports_.at(slot.lease));
    } else if (here != local.devices.end()) {
      answer.report.devices.push_back(std::move(*here));
    } else if (const auto earlier = finished_.find(slot.id); earlier != finished_.end()) {
      answer.report.devices.push_back(earlier->second);
    }
  }
  return answer;
}

}  // namespace ramen::shared
