#include "core/shared/topic_replay.hpp"

#include "core/shared/retained_replay.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>

namespace ramen::shared {

TopicReplay::TopicReplay(Workspace workspace, std::string_view topic, bool is_internal)
    : workspace_(workspace),
      limits_(workspace.limits_for(is_internal)),
      key_(TopicLogs::key_of(topic, is_internal)),
      log_(workspace.totals, is_internal) {
  log_.key = &key_;
}

void TopicReplay::restore(const UserState& saved) {
  if (!saved.logs.empty()) log_.restore_marks(saved.logs.at(log_.is_internal() ? 1 : 0).marks);
}

void TopicReplay::add(const std::shared_ptr<const Message>& message, Claims claims, const UserState& saved) {
  if (message->is_note()) return void(log_.apply_to_topic(*message, message->published_at, *this));
  auto arrival = Log::Arrival::usual;
  if (message->position <= saved.as_of) {
    const auto* member = saved.logs.at(log_.is_internal() ? 1 : 0).find(message->position);
    // What a device has gained may have overflowed long ago for those that held the topic.
    const bool is_gained = claims.listed > 0 && saved.retained && saved.retained->has(message->position);
    if (!member && !is_gained) return;
    if (member) arrival = member->arrival();
  }
  log_.append(workspace_.pool.keep(message), claims, arrival, message->published_at, limits_, *this);
}

void TopicReplay::add_for(const DeviceState& state, std::optional<Position> since, const UserState& saved,
                          const Entries& entries) {
  restore(saved);
  const auto found = std::ranges::find(state.lists, log_.topic(), &DeviceState::List::topic);
  const DeviceState::List* list = found == state.lists.end() ? nullptr : &*found;
  std::unordered_set<Position> listed;
  if (list) {
    for (const auto& item : list->items) listed.insert(item.position);
  }
  const Position own = since.value_or(std::numeric_limits<Position>::max());
  for (const auto& message : entries_after(entries, needed_after(state, own, list))) {
    const bool is_behind = message->position > std::max(own, state.passed[log_.lane_of(*message)]);
    add(message, {is_behind ? 1U : 0U, listed.contains(message->position) ? 1U : 0U, false}, saved);
  }
}

void TopicReplay::add_all(const UserState& saved, const Entries& entries, std::function<bool(const Message&)> is_owed,
                          Time now) {
  is_owed_ = std::move(is_owed);
  restore(saved);
  for (const auto& message : entries) add(message, {1, 0, false}, saved);
  log_.expire(now, *this);
}

void TopicReplay::mark_all_expired() {
  LogMarks marks;
  marks.expired.fill(std::numeric_limits<Position>::max());
  log_.restore_marks(std::move(marks));
}

EntryRef TopicReplay::add_claimless(const std::shared_ptr<const Message>& message) {
  return log_.append(workspace_.pool.keep(message), {}, Log::Arrival::usual, message->published_at, limits_, *this);
}

void TopicReplay::on_leave(const LogEntry& /*entry*/, Fate fate, Time /*time*/, Claims ended) {
  fates[static_cast<std::size_t>(fate)] += ended.behind + ended.listed;
}

bool TopicReplay::wants_receipts(const Message& message, Fate /*fate*/) {
  return message.receipt && !log_.is_internal() && (!is_owed_ || is_owed_(message));
}

namespace {

/// A notice of a loss must outlast any device, so only the next for its topic ends it.
Tidied tidy_losses(const Entries& entries, Position last, Time now) {
  TextMap<Position> newest;
  for (const auto& notice : entries) newest[std::string(notice->dedup_key())] = notice->position;
  UserState::Log log;
  for (const auto& [topic, position] : newest) log.members.push_back({position});
  std::ranges::sort(log.members, {}, &UserState::Member::position);
  Tidied result = tidied({last, {}, {log, log}}, entries, now);
  result.due = never;
  return result;
}

}  // namespace

Entries missed_in_switch(const LeftLog& left, const UserState& saved, const Entries& entries, bool is_internal,
                         Time now) {
  const LogMarks marks = left.saved->logs.empty() ? LogMarks() : left.saved->logs.at(is_internal ? 1 : 0).marks;
  std::set<MessageId> had;
  for (const auto& departure : marks.departures) had.insert(departure.record.id);
  const auto lane_of = [is_internal](const Message& message) {
    return static_cast<std::size_t>(is_internal ? Priority::medium : message.priority);
  };
  // A message has another position in each log. Its place in the old one would be no earlier than its time.
  std::array<std::optional<MessageId>, lane_count> oldest;
  for (const auto& message : *left.entries) {
    const std::size_t lane = lane_of(*message);
    if (!oldest[lane] && message->position > marks.overflowed[lane]) oldest[lane] = message->id;
  }
  const auto has_overflowed = [&](const Message& message) {
    const std::size_t lane = lane_of(message);
    const auto earliest = static_cast<Position>(message.published_at.time_since_epoch().count());
    return message.position <= marks.overflowed[lane] ||
           (earliest <= marks.overflowed[lane] && message.id <= oldest[lane].value_or(message.id));
  };
  // A failover may have taken back an entry that was heard. A later summary then lacks it, and so does a replay.
  const auto is_in_left = [&](const Message& message) {
    return message.position > left.saved->as_of || left.saved->logs.at(is_internal ? 1 : 0).find(message.position);
  };
  TextMap<Position> newest;
  for (const Entries* log : {left.entries, &entries}) {
    for (const auto& message : *log) {
      // A note has the id of what it withdraws.
      if (message->is_note() || (log == left.entries && is_in_left(*message))) had.insert(message->id);
      if (message->dedup_key().empty() || is_internal) continue;
      Position& position = newest[dedup_scope(*message)];
      position = std::max(position, message->position);
    }
  }
  // The publisher's clock may be up to a second behind the holder's. Within that, the position decides.
  const auto follows_hold = [&hold = left.hold](const Message& message) {
    const auto doubt = std::chrono::seconds(message.position > hold.made_after ? 1 : 0);
    return message.published_at + doubt >= hold.made_at;
  };
  Entries missed;
  for (const auto& message : entries_after(entries, left.hold.born)) {
    const auto keyed = message->dedup_key().empty() ? newest.end() : newest.find(dedup_scope(*message));
    const bool has_ended = message->expires_at <= now || has_overflowed(*message) ||
                           is_withdrawn(saved, message->position) ||
                           (keyed != newest.end() && keyed->second > message->position);
    if (!has_ended && follows_hold(*message) && covers(left.topic, message->topic()) && !had.contains(message->id))
      missed.push_back(message);
  }
  return missed;
}

Tidied tidy_topic(Workspace workspace, std::string_view topic, const UserState& saved, const Entries& entries,
                  Position last, const TopicRules& rules, Time now) {
  if (topic == loss_topic) return tidy_losses(entries, last, now);
  const auto is_owed = [&rules](const Message& message) {
    return rules.wants_receipts && !std::ranges::binary_search(rules.settled, message.position);
  };
  UserState state{last, {}, {}};
  std::vector<Position> owed;
  for (const bool is_internal : {false, true}) {
    Limits limits = workspace.limits;
    if (rules.drops_all) limits.mailbox_messages = limits.queue_messages = 0;
    TopicReplay replay({workspace.pool, workspace.totals, limits}, topic, is_internal);
    replay.add_all(saved, is_internal && !rules.has_internal_readers ? Entries() : entries, is_owed, now);
    replay.log().for_each([&](LogEntry& entry) {
      const Message& message = entry.message();
      if (entry.fate != Fate::withdrawn) {
        if (entry.fate || entry.has_overflowed) owed.push_back(message.position);
      } else if (std::ranges::binary_search(rules.settled, message.position)) {
        replay.log().end_withdrawn(entry);
      } else if (message.receipt && rules.wants_receipts && !is_internal) {
        owed.push_back(message.position);
      }
    });
    state.logs.push_back(state_of_log(replay.log(), {"", ""}));
  }
  state.retained = tidy_retained(topic, saved, entries, workspace.limits, now);
  Tidied result = tidied(std::move(state), entries, now);
  if (const auto& retained = result.summary.state.retained) {
    result.retains = true;
    if (retained->members.empty()) result.due = std::min(result.due, retained->forgotten_at);
  }
  std::ranges::sort(owed);
  if (!owed.empty()) result.due = now;
  result.summary.owed = std::move(owed);
  return result;
}

}  // namespace ramen::shared
