#include "core/shard_restorer.hpp"

#include <algorithm>
#include <limits>

#include "core/retention.hpp"
#include "core/shard_observer.hpp"

namespace ramen {

void Shard::Restorer::expect_devices(std::size_t count) {
  shard_.users_.reserve(count);
  last_used_.reserve(count);
}

bool Shard::Restorer::add(Record::Kind kind, const std::string& owner, std::string_view bytes) {
  if (kind == Record::Kind::topic) {
    TopicLog* log = shard_.topics_.find(owner);
    if (!log) return false;
    log->restore_marks(decode_marks(bytes));
    for (const auto& each : log->marks().departures) shard_.topics_.note_departure(*log, each.record.kind());
    shard_.topics_.trim_departures(shard_.departure_budget());
    last_position_ = std::max(last_position_, log->marks().last());
    return log->has_record = true;
  }
  if (kind == Record::Kind::retained) {
    last_position_ = std::max(last_position_, shard_.options_.retention->restore(owner, bytes, now_));
    return true;
  }
  User& user = shard_.make_user(owner);
  kind == Record::Kind::device ? add_device(user, bytes) : add_user(user, bytes);
  return true;
}

void Shard::Restorer::add_device(User& user, std::string_view bytes) {
  const DeviceState state = decode_device(bytes);
  last_position_ = std::max(last_position_, state.as_of);
  Device& device = shard_.add_device(user);
  device.record = std::string(bytes);
  device.last_used = state.profile.last_used;
  shard_.move_to_group(device, state.profile.ephemeral ? ephemeral : lasting);
  state.online ? were_online_.push_back(&device) : void(last_used_.emplace_back(device.last_used, &device));

  const auto& topics = state.profile.topics.list();
  shard_.count_event_subscriber(state.profile.topics, true);
  device.memberships.reserve(topics.size());
  for (std::size_t i = 0; i < topics.size(); ++i) {
    TopicLog& log = shard_.topics_.join(device, topics[i], state.since[i], true);
    for (std::size_t lane = 0; lane < lane_count; ++lane) {
      --log.behind[lane];
      const Position after = std::max(state.passed[lane], state.since[i]);
      if (lane == 0 || starts_.back().after != after) starts_.push_back({after, &log, 0});
      starts_.back().lanes |= static_cast<std::uint8_t>(1U << lane);
    }
  }

  shard_.join_lists(device, state);
  for (const auto& list : state.lists) {
    const Log* log = nullptr;
    if (list.topic.empty()) {
      log = &shard_.make_logs(user).make(list.address);
      shard_.schedule(user, Time());
    } else {
      log = shard_.topics_.find(TopicLogs::key_of(list.topic, is_internal(*user.name)));
    }
    for (const auto& item : list.items) ++listed_[{log, item.position}];
  }
}

void Shard::Restorer::add_blank_device(const DeviceKey& key, Position last, const Run& run, Time now) {
  DeviceState state;
  state.profile.name = key.name;
  state.profile.last_used = now;
  state.created = state.as_of = last;
  state.passed.fill(last);
  state.numbering.gap = Gap::reset;
  state.is_new = true;
  state.epoch = shard_.new_epoch();
  state.generation = run.generation;
  if (shard_.find_device(key)) return;
  User& user = shard_.make_user(key.user);
  add_device(user, encode_state(state));
  shard_.mark_dirty(*user.devices.back());
}

void Shard::Restorer::add_user(User& user, std::string_view bytes) {
  UserState state = decode_user(bytes);
  last_position_ = std::max(last_position_, state.as_of);
  shard_.set_grants(user, std::exchange(state.grants.topics, {}));
  user.is_record_stale = false;
  // There may be millions that have only grants.
  if (!user.grants || !state.logs.empty() || state.waiting_gap_until != Time()) {
    UserLogs& logs = shard_.make_logs(user);
    logs.waiting_gap_until = logs.keep_until = state.waiting_gap_until;
    logs.kept_gap_until = state.kept_gap_until;
    for (auto& log : state.logs) logs.make(log.address).restore_marks(std::move(log.marks));
    shard_.schedule(user, Time());
  }
  std::erase_if(state.logs, [](const UserState::Log& log) { return log.members.empty(); });
  users_.emplace(&user, std::move(state));
  user.has_record = true;
}

bool Shard::Restorer::is_in_record(const User& user, Position position) const {
  return user.has_record && position <= users_.at(&user).as_of;
}

std::uint32_t Shard::Restorer::count_listed(const Log& log, Position position) const {
  const auto found = listed_.find({&log, position});
  return found == listed_.end() ? 0 : found->second;
}

void Shard::Restorer::start_before(Position position) {
  if (!std::exchange(are_starts_sorted_, true)) std::ranges::sort(starts_, std::greater(), &Start::after);
  for (; !starts_.empty() && starts_.back().after < position; starts_.pop_back()) {
    const Start& start = starts_.back();
    for (std::size_t lane = 0; lane < lane_count; ++lane) start.log->behind[lane] += (start.lanes >> lane) & 1U;
  }
}

/// Each message comes at its own time, so what was replaced before it expired is not taken for expired.
void Shard::Restorer::replay(const Publication& publication, std::optional<Fate> ended) {
  if (shard_.options_.index == 0 && shard_.options_.retention) shard_.options_.retention->replay(publication, ended);
  // Doing what a note says a second time changes nothing.
  if (publication.message->is_note()) return shard_.deliver_note(publication, publication.message->published_at);
  const MessageRef message = shard_.keep(publication);
  if (!message) return;
  const Message& stored = *publication.message;
  for (const auto& user : publication.users) {
    if (shard_.owns(user)) replay(shard_.make_user(user), message);
  }
  if (!publication.users.empty()) return;
  start_before(stored.position);
  shard_.fan_out(
      {&message, 1}, stored.published_at,
      [this](const Log& log, Position position) { return count_listed(log, position); },
      !ended                    ? Log::Arrival::usual
      : ended == Fate::replaced ? Log::Arrival::replaced
                                : Log::Arrival::withdrawn);
}

/// Of the messages up to its `as_of`, a user's record says which are in its logs.
void Shard::Restorer::replay(User& user, const MessageRef& message) {
  const Message& stored = *message;
  const DeviceName address = address_of(stored);
  UserLogs& logs = shard_.make_logs(user);
  if (stored.has_fallback()) fallbacks_.emplace_back(&logs, stored.expires_at);
  const UserLog* known = logs.find(address);
  const std::uint32_t listed = known ? count_listed(*known, stored.position) : 0;
  if (!is_in_record(user, stored.position)) return shard_.route(user, message, stored.published_at, listed);

  const UserState* state = &users_.at(&user);
  logs.keep_until = std::max(logs.keep_until, stored.expires_at);
  shard_.schedule(user, Time());
  const auto saved = std::ranges::find(state->logs, address, &UserState::Log::address);
  if (saved == state->logs.end()) return;
  const UserState::Member* member = saved->find(stored.position);
  if (!member) return;

  UserLog& log = logs.make(address);
  const Claims claims = claims_of_member(shard_.claims_on(user, log, stored, listed), *member);
  LogObserver observer(shard_, user);
  const EntryRef entry =
      log.append(message, claims, member->arrival(), stored.published_at, shard_.limits_of(user), observer);
  // A device that was connected outlasted its overflow, and loses it only now.
  if (entry->has_overflowed && !entry->fate && !log.is_internal())
    observer.record(*entry, Fate::dropped, stored.published_at, {.behind = claims.behind});
  for (const DeviceName& other : member->replaced_for) log.add_replaced_for(*entry, other);
  shard_.schedule_fallback(user, *entry);
}

void Shard::Restorer::finish(const Run& run, Position last, Time now) {
  start_before(std::numeric_limits<Position>::max());
  shard_.run_ = run;
  shard_.position_ = last;
  for (const auto& [logs, expires_at] : fallbacks_) logs->outlast_fallback(std::max(expires_at, now));

  for (Device* device : were_online_) {
    DeviceState state = decode_device(device->record);
    shard_.report_presence(*device->user, state.profile, CloseReason::vanished);
    note_vanished(state, now);
    device->last_used = now;
    device->record = encode_state(state);
    shard_.mark_dirty(*device);
    last_used_.emplace_back(now, device);
  }
  std::ranges::sort(last_used_, {}, &std::pair<Time, Device*>::first);
  for (const auto& [time, device] : last_used_) {
    shard_.move_to_group(*device, static_cast<DeviceGroup>(device->group));
    if (!is_internal(*device->user->name)) continue;
    shard_.schedule(*device->user, shard_.load(*device, now).mailbox.next_expiry());
  }
  shard_.update_charges();
}

}  // namespace ramen
