#include "core/shared/user_replay.hpp"

#include <algorithm>

namespace ramen::shared {

UserReplay::UserReplay(Workspace workspace, std::string user, UserState saved)
    : workspace_(workspace),
      user_(std::move(user)),
      limits_(workspace.limits_for(is_queue(user_))),
      saved_(std::move(saved)),
      logs_(workspace.totals, is_internal(user_)) {
  logs_.waiting_gap_until = saved_.waiting_gap_until;
  for (auto& log : saved_.logs) logs_.make(log.address).restore_marks(std::move(log.marks));
}

void UserReplay::add_device(const DeviceRecord& record, bool is_connected) {
  const DeviceState& state = record.state;
  const Position since = std::max(state.created, record.position);
  Reader reader{state.profile.name, state.created, state.passed, needed_after(state, since, nullptr), is_connected};
  for (Position& passed : reader.passed) passed = std::max(passed, since);
  for (const auto& list : state.lists) {
    if (!list.topic.empty()) continue;
    logs_.make(list.address);
    reader.needed_after = std::min(reader.needed_after, needed_after(state, since, &list));
    for (const auto& item : list.items) ++listed_[item.position];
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
  Claims claims = claims_on(log, *message);
  claims.waits = claims.waits && member->waits;
  const EntryRef entry = log.append(workspace_.pool.keep(message), claims,
                                    member->is_replaced ? Arrival::replaced : Arrival::usual, now, limits_, *this);
  for (const DeviceName& other : member->replaced_for) log.add_replaced_for(*entry, other);
}

Claims UserReplay::claims_on(const UserLog& log, const Message& message) const {
  const auto listed = listed_.find(message.position);
  Claims claims{0, listed == listed_.end() ? 0 : listed->second, true};
  for (const Reader& reader : readers_) {
    if (!reader.name.matches(log.address) || message.position <= reader.created) continue;
    claims.waits = false;
    if (message.position > reader.passed[log.lane_of(message)]) ++claims.behind;
  }
  return claims;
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

Tidied UserReplay::finish(Time now) {
  expire(now);
  logs_.erase_empty([this](const UserLog& log) {
    return std::ranges::any_of(readers_, [&](const Reader& each) {
      return each.name.matches(log.address) && each.needed_after < log.marks().last();
    });
  });
  Tidied result = tidied(logs_.state(last_), entries_, now);
  const bool owes_gap = logs_.waiting_gap_until > now;
  result.has_waiting = owes_gap || waiting() > 0;
  if (owes_gap) result.due = std::min(result.due, logs_.waiting_gap_until);
  return result;
}

void UserReplay::drop_claims() {
  for (const auto& log : logs_.list()) log->drop_claims();
  logs_.erase_empty([](const UserLog&) { return false; });
  Entries().swap(entries_);
  decltype(listed_)().swap(listed_);
  saved_ = UserState();
}

std::size_t UserReplay::waiting() const {
  std::size_t count = 0;
  for (const auto& log : logs_.list()) count += log->waiting();
  return count;
}

void UserReplay::on_leave(const Message& message, Fate fate, std::size_t devices, bool waited) {
  const auto connected = static_cast<std::size_t>(std::ranges::count_if(readers_, [&](const Reader& each) {
    return each.is_connected && each.name.matches(message.device(), message.app());
  }));
  fates[static_cast<std::size_t>(fate)] += devices - std::min(devices, connected) + (waited ? 1 : 0);
  if (!waited) return;
  if (message.receipt && !is_internal(user_)) receipts.push_back(receipt_of(user_, nullptr, message, fate));
  if (fate == Fate::dropped) logs_.waiting_gap_until = std::max(logs_.waiting_gap_until, message.expires_at);
}

bool UserReplay::wants_receipts(const Message& message, Fate /*fate*/) {
  return message.receipt && !is_internal(user_);
}

}  // namespace ramen::shared
