#include "core/user_logs.hpp"

#include <algorithm>

namespace ramen {
namespace {

/// Whether some device matches both.
bool share_a_device(const DeviceName& a, const DeviceName& b) {
  const auto may_agree = [](const std::string& x, const std::string& y) { return x.empty() || y.empty() || x == y; };
  return may_agree(a.device, b.device) && may_agree(a.app, b.app);
}

}  // namespace

UserLogs::UserLogs(Log::Totals& totals, bool is_internal) : is_internal_(is_internal), totals_(totals) {
  totals_.bytes += own_bytes;
}

UserLogs::~UserLogs() {
  totals_.bytes -= own_bytes;
  for (const auto& log : logs_) totals_.bytes -= footprint_of(*log);
}

UserLog* UserLogs::find(const DeviceName& address) const {
  const auto found = std::ranges::find_if(logs_, [&](const auto& log) { return log->address == address; });
  return found == logs_.end() ? nullptr : found->get();
}

LogEntry* UserLogs::find_entry(Position position) const {
  for (const auto& log : logs_) {
    if (LogEntry* entry = log->find(position)) return entry;
  }
  return nullptr;
}

UserLog& UserLogs::make(const DeviceName& address) {
  if (UserLog* known = find(address)) return *known;
  UserLog& log = *logs_.emplace_back(std::make_unique<UserLog>(totals_, is_internal_, address));
  totals_.bytes += footprint_of(log);
  return log;
}

EntryRef UserLogs::append(UserLog& log, const MessageRef& stored, Claims claims, Log::Arrival arrival, Time now,
                          const Limits& limits, Log::Observer& observer) {
  EntryRef entry = log.append(stored, claims, arrival, now, limits, observer);
  if (entry->is_late || entry->message().dedup_key().empty()) return entry;
  for (const auto& other : logs_) {
    if (other.get() == &log || other->is_empty() || !share_a_device(other->address, log.address)) continue;
    const DeviceName* only_for = other->address.matches(log.address) ? nullptr : &log.address;
    if (other->replace(*entry, only_for, now, observer)) has_partly_replaced = true;
    dirty = true;
  }
  return entry;
}

void UserLogs::erase_empty(const std::function<bool(const UserLog&)>& is_needed) {
  std::erase_if(logs_, [&](const auto& log) {
    if (!log->is_empty() || is_needed(*log)) return false;
    totals_.bytes -= footprint_of(*log);
    return true;
  });
}

EntryRef UserLogs::apply(const Message& note, Time now, Log::Observer& observer) {
  for (const auto& log : logs_) {
    EntryRef entry = log->apply(note, now, observer);
    dirty = dirty || entry;
    if (entry) return entry;
  }
  return {};
}

bool UserLogs::has_waiting_for(const DeviceName& name, bool is_new) const {
  return std::ranges::any_of(logs_, [&](const auto& log) {
    return (log->waiting() > 0 || (is_new && log->keeps_any())) && name.matches(log->address);
  });
}

void UserLogs::write_waiting(const FateQuery& query, Time now, FateWriter& out) const {
  FateWriter::Run run = 0;
  for (const auto& log : logs_) {
    log->for_each([&](const LogEntry& entry) {
      if (!query.asks_for(entry.message().id)) return;
      if (entry.claims.waits || entry.claims.is_kept) {
        out.add(run, {query.user, now}, MessageState::waiting, entry.message());
      } else if (entry.claims.falls_back) {
        // It can still be withdrawn, even if the record of its loss has gone.
        out.add(run, {query.user, now}, state_of(entry.fate.value_or(Fate::dropped)), entry.message());
      }
    });
  }
}

void UserLogs::drop_claims() {
  for (const auto& log : logs_) log->drop_claims();
  erase_empty([](const UserLog&) { return false; });
}

/// What overflowed may have been for any device, so each new one is told, for as long as it could have lived. Its last
/// number cannot show that it is new, because a crash moves that on.
bool UserLogs::owes_gap(const ConnectRequest& request, const DeviceProfile& profile, bool takes_waiting,
                        Time now) const {
  const bool is_new = request.seq == 0 && profile.last_ack == Time();
  return (waiting_gap_until > now && (takes_waiting || is_new)) || (kept_gap_until > now && takes_waiting);
}

UserState UserLogs::state(Position as_of) const {
  UserState state{as_of, waiting_gap_until, {}, {}, kept_gap_until};
  for (const auto& log : logs_) state.logs.push_back(state_of_log(*log, log->address));
  return state;
}

UserState::Log state_of_log(const Log& log, const DeviceName& address) {
  UserState::Log state{address, log.marks(), {}};
  for (std::size_t lane = 0; lane < lane_count; ++lane) {
    log.for_each_after(lane, 0, [&](const LogEntry& entry) {
      const auto replaced_for = log.replaced_for(entry);
      state.members.push_back({entry.message().position,
                               entry.claims.waits,
                               entry.fate == Fate::replaced,
                               {replaced_for.begin(), replaced_for.end()},
                               entry.fate == Fate::withdrawn,
                               entry.claims.is_kept,
                               entry.claims.falls_back});
    });
  }
  std::ranges::sort(state.members, {}, &UserState::Member::position);
  return state;
}

}  // namespace ramen
