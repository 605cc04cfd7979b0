#include "core/topic_logs.hpp"

#include "core/assert.hpp"
#include "core/internal_users.hpp"

namespace ramen {

void write_if_kept(const Log& log, const FateQuery& query, Time now, FateWriter& out) {
  const LogEntry* entry = query.id ? log.find(*query.id) : nullptr;
  if (!entry || entry->message().topic() != query.topic) return;
  const bool is_needed = !entry->has_overflowed || entry->references > 0 || entry->claims.listed > 0;
  const bool is_kept = !entry->fate && is_needed && entry->message().expires_at > now;
  const std::string owner = query.owner();
  // A retained message may be in a log that had no reader when it came.
  if (!entry->message().retain) out.add({owner, now}, MessageState::heard, entry->message());
  if (is_kept) out.add({owner, now}, MessageState::waiting, entry->message());
}

void write_if_retained(const Message* message, const FateQuery& query, Time now, FateWriter& out) {
  if (message && message->expires_at > now) out.add({query.owner(), now}, MessageState::waiting, *message);
}

std::string TopicLogs::key_of(std::string_view topic, bool is_internal) {
  return std::string(is_internal ? "\xFF" : "").append(topic);
}

TopicLog* TopicLogs::find(std::string_view key) {
  const auto found = logs_.find(key);
  return found == logs_.end() ? nullptr : &found->second;
}

TopicLog& TopicLogs::join(Device& device, std::string_view topic, Position since, bool is_subscription) {
  const bool internal = is_internal(*device.user->name);
  const auto [found, is_new] = logs_.try_emplace(key_of(topic, internal), totals_, internal);
  TopicLog& log = found->second;
  if (is_new) {
    log.key = &found->first;
    index_.assign(log, TopicSet({std::string(topic)}));
    bytes_ += own_bytes(topic);
  }
  bytes_ += membership_bytes(topic);
  add(device, device.memberships.emplace_back(Membership{&log, since, 0, is_subscription}),
      is_subscription && device.loaded);
  return log;
}

void TopicLogs::leave(Device& device, std::size_t membership, Time now) {
  const Membership left = device.memberships[membership];
  TopicLog& log = *left.log;
  remove(left, left.is_subscription && device.loaded);
  device.memberships.erase(device.memberships.begin() + static_cast<std::ptrdiff_t>(membership));
  bytes_ -= membership_bytes(log.topic());
  if (!log.loaded.empty() || !log.offline.empty()) return;
  log.is_empty() ? erase(log) : schedule(log, now + std::chrono::seconds(1));
}

void TopicLogs::move(Device& device, bool to_loaded) {
  for (Membership& membership : device.memberships) {
    if (!membership.is_subscription) continue;
    remove(membership, !to_loaded);
    add(device, membership, to_loaded);
  }
}

void TopicLogs::add(Device& device, Membership& membership, bool is_loaded) {
  TopicLog& log = *membership.log;
  auto& readers = is_loaded ? log.loaded : log.offline;
  membership.slot = static_cast<std::uint32_t>(readers.size());
  readers.push_back(&device);
  if (is_loaded) {
    audiences_.join(log.topic());
  } else if (membership.is_subscription) {
    for (auto& count : log.behind) ++count;
  }
}

void TopicLogs::remove(const Membership& membership, bool is_loaded) {
  TopicLog& log = *membership.log;
  auto& readers = is_loaded ? log.loaded : log.offline;
  RAMEN_ASSERT(membership.slot < readers.size());
  Device* last = readers.back();
  readers[membership.slot] = last;
  readers.pop_back();
  std::ranges::find(last->memberships, &log, &Membership::log)->slot = membership.slot;
  if (readers.capacity() > 4 * readers.size() + 4) readers.shrink_to_fit();
  if (is_loaded) {
    audiences_.leave(log.topic());
  } else if (membership.is_subscription) {
    for (auto& count : log.behind) --count;
  }
}

void TopicLogs::erase(TopicLog& log) {
  if (log.has_record) records_.push_back({Record::Kind::topic, *log.key, {}, {}});
  agenda_.erase({log.due, *log.key});
  for (const RecordKind kind : record_kinds) with_departures_[kind].erase(log.departures_ticket[kind]);
  index_.remove(log);
  bytes_ -= own_bytes(log.topic());
  logs_.erase(logs_.find(*log.key));
}

void TopicLogs::schedule(TopicLog& log, Time due) {
  if (due >= log.due) return;
  agenda_.erase({log.due, *log.key});
  agenda_.emplace(log.due = due, *log.key);
}

void TopicLogs::reschedule(TopicLog& log, Time now) {
  const bool is_read = !log.loaded.empty() || !log.offline.empty();
  if (!is_read && log.is_empty()) return erase(log);
  agenda_.erase({std::exchange(log.due, never), *log.key});
  // At most once a second, so that messages which expire one after another are swept together.
  const Time soonest = now + std::chrono::seconds(1);
  schedule(log, is_read ? std::max(log.next_expiry(), soonest) : soonest);
}

void TopicLogs::note_departure(TopicLog& log, RecordKind kind) {
  std::uint64_t& ticket = log.departures_ticket[kind];
  if (ticket == 0) with_departures_[kind].emplace(ticket = ++last_ticket_, &log);
}

void TopicLogs::trim_departures(std::size_t bytes) {
  for (const RecordKind kind : record_kinds) {
    for (auto& logs = with_departures_[kind]; totals_.departure_bytes[kind] > bytes && !logs.empty();) {
      TopicLog& log = *logs.extract(logs.begin()).mapped();
      log.departures_ticket[kind] = 0;
      log.forget_departures(kind);
    }
  }
}

void TopicLogs::mark_dirty(TopicLog& log) {
  if (!std::exchange(log.dirty, true)) dirty_.push_back(*log.key);
}

std::vector<Record> TopicLogs::take_records() {
  for (std::string& key : std::exchange(dirty_, {})) {
    TopicLog* log = find(key);
    if (!log || !std::exchange(log->dirty, false)) continue;
    log->has_record = true;
    records_.push_back({Record::Kind::topic, std::move(key), {}, encode_state(log->marks())});
  }
  return std::exchange(records_, {});
}

}  // namespace ramen
