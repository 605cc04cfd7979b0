#include "gateway/store/redis/importer.hpp"

#include "core/idempotency.hpp"
#include "core/internal_users.hpp"
#include "core/shared/revocation_log.hpp"
#include "gateway/store/redis/read_marks.hpp"
#include "gateway/store/redis/storage.hpp"
#include "gateway/store/shared/context.hpp"
#include "gateway/store/shared/event_queue.hpp"
#include "protocol/chat_json.hpp"
#include "protocol/event_json.hpp"

namespace ramen {
namespace {

using packing::pack;
using redis::Command;
using redis::Reply;

// Redis does nothing else during a call, so each is small.
constexpr std::size_t most_imported_items = 128;
constexpr std::size_t most_imported_bytes = 128 * kib;

/// The fields of `head.lua` that an import sets.
struct NewHead {
  std::string bytes() const {
    constexpr std::uint64_t none = 0;
    constexpr std::uint64_t least_growth = 64 * kib;
    return pack(born, last, born, as_of, size, size, 2 * size + least_growth, count, readers, due, never, kept_until,
                none, internal_until, none, std::uint64_t{has_receipts}, std::uint64_t{has_waiting}, none, keys,
                std::uint64_t{retains});
  }

  Position born = 0;  ///< Also its version.
  Position last = 0;
  Position as_of = 0;
  std::uint64_t size = 0;
  std::uint64_t count = 0;
  std::uint64_t readers = 0;
  Time due = never;
  Time kept_until;
  Time internal_until;
  bool has_receipts = false;
  bool has_waiting = false;
  std::uint64_t keys = 0;
  bool retains = false;
};

void add_key_fields(std::vector<ImportedKey> keys, bool is_room, auto& fields, NewHead& head) {
  std::ranges::sort(keys, {}, &ImportedKey::ends);
  for (const ImportedKey& key : keys) {
    const std::string ends = pack(key.ends);
    fields.emplace_back("k" + key.scope, ends + (is_room ? key.id.text() : shared::encode_id(key.id)));
    fields.emplace_back(fmt::format("q{}", head.keys++), ends + key.scope);
    head.due = std::min(head.due, key.ends + std::chrono::minutes(1));
  }
}

/// Whether it may have something that no device accounts for. Of a message that has not been replayed, that is not
/// known.
bool may_have_waiting(const ImportedLog& log, Time now) {
  if (log.devices.empty() && !log.state.grants.topics.list().empty()) return true;
  const auto has_waiting = [](const UserState::Log& each) {
    return std::ranges::any_of(each.members,
                               [](const auto& one) { return one.waits || one.is_kept || one.falls_back; });
  };
  return log.state.waiting_gap_until > now || std::ranges::any_of(log.state.logs, has_waiting) ||
         (!log.entries.empty() && log.entries.back()->position > log.state.as_of);
}

void check_imported(Reply is_own) {
  if (is_own.integer() != 1) throw store_unavailable("another process is migrating the same keys");
}

}  // namespace

std::string RedisImporter::swap_format(BlockingClient& client, std::string_view old, std::string_view value) {
  const RedisContext& context = client.context();
  const std::string key = context.layout.format();
  std::string stored;
  client.write(key, context.function("format", key, format_lifetime(context.settings)).add(value, old),
               [&stored](Reply reply) { stored = reply.text(); });
  client.wait();
  return stored;
}

void RedisImporter::check_format(BlockingClient& client, std::string_view value) {
  const std::string key = client.context().layout.format();
  client.read(key, Command("GET", key), [value](Reply stored) {
    if (stored.text() != value) throw store_unavailable("another process has changed its format key");
  });
  client.wait();
}

RedisImporter::RedisImporter(BlockingClient& client, std::string format, bool may_pass_limit)
    : client_(client),
      context_(client.context()),
      format_(std::move(format)),
      may_pass_limit_(may_pass_limit),
      log_lifetime_(shared::log_lifetime(context_.settings.limits, context_.settings.redis_lease)) {
  const std::string key = context_.layout.key("run");
  client_.write(key, context_.function("run", key, log_lifetime_).add(pack(run_, run_)),
                [this](Reply reply) { run_ = reply[0].count(); });
  client_.wait();
}

void RedisImporter::add(ImportedLog log) {
  const Time now = time_now();
  const Limits& limits = context_.settings.limits;
  Pending pending{context_.layout.key(log.name), log_lifetime_, {}};
  NewHead head;
  head.born = run_;
  head.as_of = log.state.as_of;
  head.count = log.entries.size();
  head.readers = log.devices.size();
  head.has_waiting = may_have_waiting(log, now);
  head.retains = log.state.retained.has_value();
  // A part of the gateway may have messages pending on a topic that it no longer holds.
  if (shared::is_topic_log(log.name) && !log.state.logs.at(1).members.empty())
    head.internal_until = now + longest_ttl(limits);
  if (!log.state.grants.topics.list().empty()) {
    pending.lifetime = shared::lasting_lifetime;
    head.kept_until = now + pending.lifetime;
  }
  if (log.state.waiting_gap_until > now) head.due = log.state.waiting_gap_until;

  for (const auto& message : log.entries) {
    pending.fields.emplace_back("e" + pack(message->position),
                                pack(head.born, head.last, message->position) + shared::encode_entry(*message));
    head.last = message->position;
    head.size += shared::weight_of(*message);
    head.due = std::min(head.due, message->expires_at);
    head.has_receipts = head.has_receipts || message->receipt;
    if (message->has_fallback())
      pending.fallbacks.push_back(shared::fallback_on_agenda(*message, shared::subject_of(log.name)));
  }
  head.last = std::max(head.last, head.as_of);
  add_key_fields(std::move(log.keys), false, pending.fields, head);

  std::string ids;
  for (const shared::DeviceRecord& record : log.devices) {
    const DeviceProfile& profile = record.state.profile;
    ids += DeviceKey{std::string(shared::subject_of(log.name)), profile.name}.id();
    head.due = std::min(head.due, shared::forget_time(profile, limits));
    head.due = std::min(head.due, record.catch_up_due());
  }
  // A log that has nothing goes when it is tidied.
  if (head.due == never) head.due = now + event_ttl;
  pending.fields.emplace_back("devices", std::move(ids));
  pending.fields.emplace_back("summary", shared::encode_summary({std::move(log.state), {}, {}}));
  pending.fields.emplace_back("head", head.bytes());
  pending.log = {.name = std::move(log.name), .devices = std::move(log.devices)};
  pending.due = head.due;
  hold_back(std::move(pending));
}

void RedisImporter::add(ImportedRoom room) {
  Pending pending{context_.layout.room(room.name), room_lifetime(context_.settings), {}};
  NewHead head;
  head.last = head.as_of = room.dropped;
  std::string gone;
  for (const ChatMessage& message : room.messages) {
    const std::string index = std::to_string(++head.last);
    head.size += pending.fields.emplace_back("m" + index, message.id.text() + message.json).second.size();
    pending.fields.emplace_back("i" + message.id.text(), index);
    if (const std::string key = client_key_of(message); !key.empty()) {
      pending.fields.emplace_back("c" + key, message.id.text());
      pending.fields.emplace_back("n" + index, key);
    }
    if (!message.is_post()) gone += pack(head.last);
  }
  if (!gone.empty()) pending.fields.emplace_back("gone", std::move(gone));
  for (const auto& [user, index] : room.marks) {
    client_.write(marks_key(context_, user), mark_command(context_, user, room.name, head.born, index));
    pending_bytes_ += kib;
  }
  add_key_fields(std::move(room.keys), true, pending.fields, head);
  pending.fields.emplace_back("head", head.bytes());
  hold_back(std::move(pending));
}

void RedisImporter::add_topic_key(const ImportedKey& key, bool is_completed) {
  const Duration left = std::min<Duration>(key.ends - time_now(), idempotency_window);
  if (left <= Duration()) return;
  const std::string name = context_.layout.key("key", key.scope);
  std::string value = shared::encode_id(key.id);
  if (is_completed) value += shared::completed_mark;
  client_.write(name, context_.function("put", name).add(value, "NX", "PX", packing::milliseconds_of(left)));
  pending_bytes_ += kib;
  if (pending_bytes_ >= 4 * mib) flush();
}

void RedisImporter::hold_back(Pending pending) {
  constexpr std::size_t most_keys = 512;
  for (const auto& [field, value] : pending.fields) pending_bytes_ += field.size() + value.size();
  for (const auto& record : pending.log.devices) pending_bytes_ += kib * record.state.since.size();
  pending_.push_back(std::move(pending));
  if (pending_.size() >= most_keys || pending_bytes_ >= 4 * mib) flush();
}

/// The format is checked after the claims. Whoever else finishes the job from then on ends those claims first, so an
/// importer that has been paused writes nothing into a store that is in use.
void RedisImporter::flush() {
  for (Pending& each : pending_) claim(each);
  client_.wait();
  check_format(client_, format_);
  std::erase_if(pending_, [](const Pending& each) { return !each.is_claimed; });

  for (Pending& each : pending_) hold_topics(each.log);
  client_.wait();
  std::vector<Command> last_calls;
  last_calls.reserve(pending_.size());
  for (Pending& each : pending_) last_calls.push_back(write_all_but_last(each));
  client_.wait();
  for (std::size_t i = 0; i < pending_.size(); ++i)
    client_.write(pending_[i].key, std::move(last_calls[i]), check_imported);
  client_.wait();
  for (const Pending& each : pending_) schedule(each);
  client_.wait();
  pending_.clear();
  pending_bytes_ = 0;
}

Command RedisImporter::import_command(const Pending& pending) const {
  return context_.function("import", pending.key, pending.lifetime).add(context_.loop_id);
}

void RedisImporter::claim(Pending& pending) {
  if (!may_pass_limit_) client_.write(pending.key, context_.function("probe", pending.key));
  client_.write(pending.key, import_command(pending),
                [&pending](Reply is_own) { pending.is_claimed = is_own.integer() == 1; });
}

/// A repeat comes to the same tokens, and so adds no hold.
void RedisImporter::hold_topics(ImportedLog& log) {
  const std::string_view user = shared::subject_of(log.name);
  const auto hold = [&](const std::string& name, std::uint64_t token, BlockingClient::OnReply done) {
    const std::string key = context_.layout.key(name);
    client_.write(key, hold_command(context_, key, log_lifetime_, user, token), std::move(done));
  };
  for (shared::DeviceRecord& record : log.devices) {
    const DeviceProfile& profile = record.state.profile;
    const auto& topics = profile.topics.list();
    record.held_at = time_now();
    record.holds.resize(topics.size());
    for (std::size_t i = 0; i < topics.size(); ++i) {
      const std::uint64_t token = stable_hash(joined_key({profile.name.device, profile.name.app, topics[i]}));
      record.holds[i].token = token;
      hold(shared::topic_log(topics[i]), token, [&each = record.holds[i]](Reply born) { each.born = born.count(); });
      if (is_queue(user)) hold(shared::queues_log(topics[i]), token, {});
    }
  }
}

/// Gives the last call, which has the head.
Command RedisImporter::write_all_but_last(Pending& pending) {
  Fields fields = std::move(pending.fields);
  const std::string head = std::move(fields.back().second);
  fields.pop_back();
  for (shared::DeviceRecord& record : pending.log.devices) {
    record.state.generation = run_;
    fields.emplace_back(
        "d" + DeviceKey{std::string(shared::subject_of(pending.log.name)), record.state.profile.name}.id(),
        fmt::format("{:{}}{:08x}{}", "", shared::StoredDevice::lease_bytes, 0, shared::encode_record(record)));
  }

  std::size_t next = 0;
  const auto filled = [&fields, &next](Command command) {
    const std::size_t end = std::min(fields.size(), next + most_imported_items);
    for (; next < end && command.bytes() < most_imported_bytes; ++next)
      command.add(fields[next].first, fields[next].second);
    return command;
  };
  Command last = filled(import_command(pending).add("head", head));
  while (next < fields.size()) client_.write(pending.key, filled(import_command(pending)), check_imported);
  return last;
}

/// What is due later, or misses the agenda, is found by the census.
void RedisImporter::schedule(const Pending& pending) {
  const auto add = [this](const std::string& agenda, const std::pair<Time, std::string>& name) {
    const std::string key = context_.layout.key("agenda", agenda);
    client_.write(key, schedule_command(context_, key, log_lifetime_, {name}));
  };
  for (const auto& fallback : pending.fallbacks) add(shared::fallback_agenda, fallback);
  if (pending.due < time_now() + std::chrono::hours(1))
    add(shared::Context::agenda_of(pending.log.name), {pending.due, pending.log.name});
}

void RedisImporter::add_revocations(std::span<const Revocation> revocations) {
  const std::string key = context_.layout.key(shared::revocations_log);
  while (!revocations.empty()) {
    const auto part = revocations.first(std::min(revocations.size(), most_imported_items));
    revocations = revocations.subspan(part.size());
    Command append = context_.function("append_event", key);
    append.add(pack(part.size(), never, idempotency_window, shared::lasting_lifetime, false, false));
    for (const Revocation& each : part) append.add("", shared::revocation_entry(each));
    client_.write(key, std::move(append));
    client_.wait();
  }
}

/// Each has a key, so a repeat does not show.
void RedisImporter::publish(std::span<const Event> events) {
  while (!events.empty()) {
    const Time now = time_now();
    const auto part = events.first(std::min(events.size(), most_imported_items));
    events = events.subspan(part.size());
    for (const Event& event : part) {
      Publication publication = event_publication(event, message_ids().next(now), now);
      const Message& message = *publication.message;
      publication.idempotency_key = shared::receipt_key(event);
      for (const auto topic : covering_topics(message.topic())) {
        const std::string key = context_.layout.key(shared::topic_log(topic));
        Command append = context_.function("append_event", key);
        append.add(pack(std::uint64_t{1}, message.expires_at, idempotency_window, Duration(), false, false),
                   topic_key_scope(publication), shared::encode_entry(message));
        client_.write(key, std::move(append));
      }
    }
    client_.wait();
  }
}

void RedisImporter::finish(std::string_view identity) {
  flush();
  const std::string finished = fmt::format("{} {}", RedisLayout::version, identity);
  swap_format(client_, format_, finished);
  check_format(client_, finished);
}

}  // namespace ramen
