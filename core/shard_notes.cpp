// What concerns a message at all of its devices: withdrawing it, `once`, and its fallback.

#include "core/notes.hpp"
#include "core/shard.hpp"
#include "core/shard_observer.hpp"

namespace ramen {

void Shard::deliver_note(const Publication& publication, Time now) {
  // The store has it until the records that remember it are saved.
  const MessageRef kept = keep(publication);
  const Message& note = *publication.message;
  for (const auto& name : publication.users) {
    if (const auto user = users_.find(name); user != users_.end())
      apply_notes(user->second, {&publication.message, 1}, now);
  }
  if (!publication.users.empty()) return;
  topics_.index().match(note.topic(), [&](TopicLog& log) { apply_note(log, note, now); });
  if (options_.index == 0 && !clears_room(note))
    fates_.add({FateQuery::topic_owner(note.topic()), now}, MessageState::withdrawn, note);
}

void Shard::apply_notes(User& user, std::span<const std::shared_ptr<Message>> notes, Time now) {
  LogObserver observer(*this, user);
  for (const auto& note : notes) {
    const EntryRef entry = user.logs ? user.logs->apply(*note, now, observer) : EntryRef();
    if (!entry) continue;
    cancel_fallback(user, entry->message());
    mark_dirty(user);
  }
  const std::vector<MessageId> ids = withdrawn_by(notes);
  for (Device* device : user.devices) withdraw(*device, ids, now);
}

void Shard::apply_note(TopicLog& log, const Message& note, Time now) {
  LogObserver observer(*this, log);
  const std::vector<EntryRef> entries = log.apply_to_topic(note, now, observer);
  for (Device* device : log.loaded) withdraw(*device, note, now);
  // Some device may have dropped the topic, and still have the message.
  auto held = entries.begin();
  const auto is_any_held = [&] {
    held = std::find_if(held, entries.end(), [](const EntryRef& entry) { return entry->references > 1; });
    return held != entries.end();
  };
  for (auto& group : devices_) {
    for (auto device = group.begin(); device != group.end() && is_any_held(); ++device) withdraw(*device, note, now);
  }
}

void Shard::withdraw(Device& device, const Message& note, Time now) {
  if (!clears_room(note) || !device.loaded) return withdraw(device, {&note.id, 1}, now);
  std::vector<MessageId> ids;
  device.loaded->mailbox.for_each([&](const LogEntry& entry, Seq, bool) {
    if (is_withdrawn_by(note, entry.message())) ids.push_back(entry.message().id);
  });
  std::ranges::sort(ids);
  withdraw(device, ids, now);
}

void Shard::withdraw(Device& device, std::span<const MessageId> ids, Time now) {
  if (!device.loaded) return;
  MailboxObserver observer(*this, device, now);
  device.loaded->mailbox.withdraw(ids, limits_of(*device.user), observer);
  wake_for_event(device);
}

/// After an ack, since a mailbox must not change while it reports. On a shared store the user's other devices may be
/// anywhere, and hear of it through the user's log.
void Shard::finish_acks(Device& device, Time now) {
  if (ack_notes_.empty()) return;
  const auto notes = std::exchange(ack_notes_, {});
  if (!options_.is_shared) apply_notes(*device.user, notes, now);
  for (std::size_t i = 0; i < notes.size() && options_.is_shared && event_listener_; ++i)
    event_listener_(event_of_note(*device.user->name, notes[i]));
  device.has_unsaved_ack = options_.saved;
  mark_unsaved(device);
}

void Shard::schedule_fallback(const User& user, const LogEntry& entry) {
  if (entry.claims.falls_back) fallbacks_.emplace(entry.message().fallback_at(), entry.message().position, *user.name);
}

void Shard::cancel_fallback(const User& user, const Message& message) {
  if (message.has_fallback()) fallbacks_.erase({message.fallback_at(), message.position, *user.name});
}

std::vector<std::string> Shard::fall_back(Time now) {
  constexpr std::size_t most_events = 5000;
  constexpr std::size_t most_bytes = 8 * mib;
  std::vector<std::string> users;
  std::size_t bytes = 0;
  fallback_reads_.clear();
  for (auto next = fallbacks_.begin(); next != fallbacks_.end() && std::get<Time>(*next) <= now;) {
    if (users.size() + fallback_reads_.size() >= most_events || bytes >= most_bytes) break;
    const auto& [due, position, name] = *next;
    const auto user = users_.find(name);
    LogEntry* entry = nullptr;
    if (user != users_.end() && user->second.logs) entry = user->second.logs->find_entry(position);
    if (entry && entry->claims.falls_back) {
      const PooledMessage& pooled = entry->stored.pooled();
      const bool is_heard = has_subscribers(EventKind::unacked);
      bytes += pooled.message->payload_bytes();
      if (is_heard && !pooled.message->has_payload() && pooled.payload != PooledMessage::Payload::damaged) {
        fallback_reads_.push_back(entry->stored);
        ++next;
        continue;
      }
      if (is_heard) event_listener_(unacked_of(name, pooled.message));
      ++stats_.unacked;
      entry->log->end_claim(*entry, &Claims::falls_back);
      user->second.logs->outlast_fallback(now);
      mark_logs_dirty(user->second);
      schedule(user->second, now + std::chrono::seconds(1));
      users.push_back(name);
    }
    next = fallbacks_.erase(next);
  }
  return users;
}

}  // namespace ramen
