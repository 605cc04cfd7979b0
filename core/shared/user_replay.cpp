#include "core/shared/user_replay.hpp"

#include <algorithm>

namespace ramen::shared {

UserReplay::UserReplay(Workspace workspace, std::string user, UserState saved)
    : grants(std::move(saved.grants)),
      workspace_(workspace),
      user_(std::move(user)),
      limits_(workspace.limits_for(is_queue(user_))),
      saved_(std::move(saved)),
      logs_(workspace.totals, is_internal(user_)) {
  logs_.waiting_gap_until = saved_.waiting_gap_until;
  logs_.kept_gap_until = saved_.kept_gap_until;
  for (auto& log : saved_.logs) logs_.make(log.address).restore_marks(std::move(log.marks));
}

void UserReplay::add_device(const DeviceRecord& record, bool is_connected) {
  const DeviceState& state = record.state;
  const Position since = std::max(state.created, record.position);
  Reader reader{state.profile.name,
                {{}, {}, state.created, state.passed, {}, state.is_new, state.passed_over},
                needed_after(state, since, nullptr),
                is_connected,
                listed_of_user(state)};
  for (Position& passed : reader.head.passed) passed = std::max(passed, since);
  for (const auto& list : state.lists) {
    if (!list.topic.empty()) continue;
    logs_.make(list.address);
    reader.needed_after = std::min(reader.needed_after, needed_after(state, since, &list));
  }
  readers_.push_back(std::move(reader));
  recent_keys_.merge(record.recent_keys);
}

void UserReplay::add(const Entries& entries, Position last) {
  for (const auto& message : entries_after(entries, last_)) {
    entries_.push_back(message);
    add_entry(message);
    last_ = message->position;
  }
  last_ = std::max({last_, last, saved_.as_of});
}

/// Each message comes at its own time, so what was replaced before it expired is not taken for expired.
void UserReplay::add_entry(const std::shared_ptr<const Message>& message) {
  using Arrival = Log::Arrival;
  const DeviceName address = address_of(*message);
  const Time now = message->published_at;
  if (message->is_note()) return void(logs_.apply(*message, now, *this));
  if (message->position > saved_.as_of) {
    UserLog& log = make_log(address, now);
    const bool is_late = !message->dedup_key().empty() && !log.is_internal() && recent_keys_.comes_late(*message);
    logs_.append(log, workspace_.pool.keep(message), claims_on(log, *message), is_late ? Arrival::late : Arrival::usual,
                 now, limits_, *this);
    return;
  }
  const auto saved = std::ranges::find(saved_.logs, address, &UserState::Log::address);
  const UserState::Member* member = saved == saved_.logs.end() ? nullptr : saved->find(message->position);
  if (!member) return;
  UserLog& log = logs_.make(address);
  const Claims claims = claims_of_member(claims_on(log, *message), *member);
  const EntryRef entry = log.append(workspace_.pool.keep(message), claims, member->arrival(), now, limits_, *this);
  for (const DeviceName& other : member->replaced_for) log.add_replaced_for(*entry, other);
}

Claims UserReplay::claims_on(const UserLog& log, const Message& message) const {
  ClaimCount count(message, log.lane_of(message));
  std::uint32_t listed = 0;
  for (const Reader& reader : readers_) {
    if (!reader.name.matches(log.address)) continue;
    count.add(reader.head, true);
    if (reader.listed.contains(message.position)) ++listed;
  }
  return count.claims(listed, log.is_internal());
}

UserLog& UserReplay::make_log(const DeviceName& address, Time now) {
  const auto is_read = [this](const UserLog& log) {
    return std::ranges::any_of(readers_, [&](const Reader& each) { return each.name.matches(log.address); });
  };
  return logs_.make_within_bound(address, readers_.size(), is_read, now, *this);
}

void UserReplay::expire(Time now) {
  for (const auto& log : logs_.list()) log->expire(now, *this);
}

bool UserReplay::needs_devices(Time now) const {
  bool is_needed = logs_.has_partly_replaced;
  for (const auto& log : logs_.list()) {
    is_needed = is_needed || log->owes_receipts();
    for (std::size_t lane = 0; lane < lane_count; ++lane) {
      log->for_each_after(lane, 0, [&](const LogEntry& entry) {
        const bool is_leaving = entry.has_overflowed || entry.message().expires_at <= now;
        is_needed =
            is_needed || (is_leaving && entry.message().receipt && entry.claims.behind + entry.claims.listed > 0);
      });
    }
  }
  return is_needed;
}

void UserReplay::set_caught_up(const DeviceName& name) {
  std::erase_if(readers_, [&](const Reader& each) { return each.name == name; });
}

std::vector<Position> UserReplay::due_fallbacks(Time now) const {
  std::vector<Position> due;
  std::size_t bytes = 0;
  for (const auto& log : logs_.list()) {
    if (!log->has_fallbacks()) continue;
    log->for_each([&](const LogEntry& entry) {
      if (!entry.claims.falls_back || entry.message().fallback_at() + fallback_grace > now || bytes > 8 * mib) return;
      due.push_back(entry.message().position);
      bytes += entry.message().footprint();
    });
  }
  std::ranges::sort(due);
  return due;
}

void UserReplay::fall_back(const std::vector<Position>& due, const Entries& whole) {
  for (const Position position : due) {
    LogEntry* entry = logs_.find_entry(position);
    if (!entry || !entry->claims.falls_back) continue;
    // One that has gone from the store was tidied away by another gateway, after its fallback.
    if (const auto rest = entries_after(whole, position - 1); !rest.empty() && rest.front()->position == position)
      events.push_back(unacked_of(user_, rest.front()));
    entry->log->end_claim(*entry, &Claims::falls_back);
  }
}

void UserReplay::erase() {
  readers_.clear();
  logs_.drop_claims();
  logs_.waiting_gap_until = logs_.kept_gap_until = {};
  grants = {};
}

Tidied UserReplay::finish(Time now) {
  expire(now);
  logs_.erase_empty([this](const UserLog& log) {
    return std::ranges::any_of(readers_, [&](const Reader& each) {
      return each.name.matches(log.address) && each.needed_after < log.marks().last();
    });
  });
  UserState state = logs_.state(last_);
  state.grants = grants;
  Tidied result = tidied(std::move(state), entries_, now);
  const bool owes_gap = logs_.waiting_gap_until > now;
  result.has_waiting = owes_gap || waiting() > 0;
  for (const auto& log : logs_.list()) {
    log->for_each([&result](const LogEntry& entry) {
      const Claims& claims = entry.claims;
      const bool has_device = entry.references > 0 || claims.behind > 0 || claims.listed > 0;
      result.has_waiting = result.has_waiting || claims.falls_back || (claims.is_kept && !has_device);
      if (claims.falls_back) result.due = std::min(result.due, entry.message().fallback_at() + fallback_grace);
    });
  }
  if (owes_gap) result.due = std::min(result.due, logs_.waiting_gap_until);
  return result;
}

void UserReplay::drop_claims() {
  logs_.drop_claims();
  Entries().swap(entries_);
  std::vector<Reader>().swap(readers_);
  grants = {};
  saved_ = UserState();
}

std::size_t UserReplay::waiting() const {
  std::size_t count = 0;
  for (const auto& log : logs_.list()) count += log->waiting();
  return count;
}

/// A connected device makes a record of its own too, unless its gateway dies first.
void UserReplay::on_leave(const LogEntry& entry, Fate fate, Time time, Claims ended) {
  const Message& message = entry.message();
  std::size_t connected = 0;
  for (const Reader& each : readers_) {
    if (!each.name.matches(message.device(), message.app())) continue;
    if (each.is_connected) ++connected;
    const auto listed = each.listed.find(message.position);
    const bool is_listed = listed != each.listed.end();
    const bool was_pending =
        is_listed ? ended.listed > 0 : ended.behind > 0 && message.position > each.head.passed[entry.lane];
    if (was_pending && !is_internal(user_))
      records.add({user_, time, each.name.device, each.name.app}, state_of(fate), message, is_listed && listed->second);
  }
  const std::size_t devices = std::size_t{ended.behind} + ended.listed;
  fates[static_cast<std::size_t>(fate)] += devices - std::min(devices, connected) + (ended.waits ? 1 : 0);
  if ((ended.waits || ended.is_kept) && devices == 0 && !is_internal(user_))
    records.add({user_, time}, state_of(fate), message);
  logs_.note_gap(message, fate, ended);
  if (!ended.waits) return;
  if (message.receipt && !is_internal(user_)) events.push_back(receipt_of(user_, nullptr, message, fate));
}

bool UserReplay::wants_receipts(const Message& message, Fate /*fate*/) {
  return message.receipt && !is_internal(user_);
}

}  // namespace ramen::shared
