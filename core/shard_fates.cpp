// What a shard records of messages as they end, and what it can say of those that have not.

#include "core/retention.hpp"
#include "core/shard.hpp"
#include "core/shard_observer.hpp"

namespace ramen {

FateWriter& Shard::fates_of(Device& device) {
  if (!options_.is_shared) return fates_;
  auto& own = device.loaded->fates;
  if (!own) own = std::make_unique<FateWriter>();
  return *own;
}

void Shard::LogObserver::record(const LogEntry& entry, Fate fate, Time time, Claims ended) {
  const Message& message = entry.message();
  const MessageState state = ramen::state_of(fate);
  if (ended.behind == 0 && ended.listed == 0) {
    if (ended.waits || ended.is_kept) shard_.fates_.add({*user_->name, time}, state, message);
    return;
  }
  for (const Device* device : user_->devices) {
    if (device->loaded) continue;
    const DeviceHead head = device->head();
    if (!head.matches(static_cast<const UserLog*>(entry.log)->address)) continue;
    const FateWriter::Subject subject{*user_->name, time, head.device, head.app};
    if (message.position > std::max(head.created, head.passed[entry.lane])) {
      if (ended.behind > 0) shard_.fates_.add(subject, state, message);
    } else if (ended.listed > 0) {
      const auto [listed, is_new] = listed_.try_emplace(device);
      if (is_new) listed->second = listed_of_user(decode_device(device->record));
      if (const auto item = listed->second.find(message.position); item != listed->second.end())
        shard_.fates_.add(subject, state, message, item->second);
    }
  }
}

/// Every shard sees them, and none knows the others' subscribers. So the first records all, and the rest what they have
/// a subscriber for.
void Shard::record_on_topic(std::span<const MessageRef> messages, bool has_subscriber) {
  const Message& first = *messages.front();
  if (is_reserved(first.topic()) || (!has_subscriber && options_.index != 0)) return;
  const std::string owner = FateQuery::topic_owner(first.topic());
  FateWriter::Run run = 0;
  for (const MessageRef& message : messages)
    fates_.add(run, {owner, first.published_at}, has_subscriber ? MessageState::heard : MessageState::unheard,
               *message);
}

bool Shard::find_pending(RecipientSearch& found, LogScan& scan) const {
  const auto search = [&found](const Log& log, std::string_view user) {
    std::size_t steps = 0;
    log.for_each([&](const LogEntry& entry) {
      ++steps;
      if (entry.message().id != found.id) return;
      user.empty() ? void(found.topic = entry.message().topic()) : found.add(user);
    });
    return steps;
  };
  const auto search_user = [&search](const std::string& name, const User& user) {
    std::size_t steps = 0;
    for (std::size_t i = 0; user.logs && i < user.logs->list().size(); ++i)
      steps += search(*user.logs->list()[i], name);
    return steps;
  };
  return scan.users.advance(users_, search_user) &&
         topics_.scan(scan.topics, [&search](const std::string&, const TopicLog& log) { return search(log, {}); });
}

void Shard::read_pending(Fates& fates, Time now) {
  const FateQuery& query = fates.query();
  FateWriter kept;
  if (!query.topic.empty() && query.id) {
    topics_.index().match(query.topic, [&](const TopicLog& log) { write_if_kept(log, query, now, kept); });
    if (options_.retention) write_if_retained(options_.retention->find(query.topic, *query.id).get(), query, now, kept);
  } else if (const User* user = find(query.user); user && query.id && query.is_brief) {
    for (std::size_t i = 0; user->logs && i < user->logs->list().size(); ++i) {
      if (const LogEntry* entry = user->logs->list()[i]->find(*query.id))
        kept.add({query.user, now}, MessageState::waiting, entry->message());
    }
  } else if (user) {
    for (const auto& device : report(query.user, "", now, &query).devices) fates.add(device);
    if (user->logs) user->logs->write_waiting(query, now, kept);
  }
  fates.add(kept.frames());
}

}  // namespace ramen
