#include "gateway/store/embedded/committer.hpp"

#include <algorithm>

#include "core/assert.hpp"
#include "core/idempotency.hpp"
#include "core/notes.hpp"
#include "core/store_errors.hpp"
#include "gateway/store/embedded/fate_table.hpp"
#include "protocol/chat_json.hpp"

namespace ramen {
namespace {

constexpr auto retry_interval = std::chrono::milliseconds(500);

void fail_writes(Job& job, const Error& error) {
  for (auto& task : job.publishes) task.result = error;
  for (auto& task : job.posts) task.result = error;
  for (auto& task : job.deletions) task.result = error;
  for (auto& task : job.marks) task.result = error;
  for (auto& task : job.saves) task.result = error;
  for (auto& task : job.scrubs) task.result = error;
}

template <class Answer, class Read>
void read_or_fail(std::optional<Result<Answer>>& result, Read read) {
  try {
    result = read();
  } catch (const std::exception& error) {
    result = store_unavailable(error.what());
  }
}

}  // namespace

Committer::Committer(const Options& options, const Limits& limits, Quotas& quotas)
    : limits_(limits),
      quotas_(quotas),
      shards_(options.shards),
      durable_(options.path.has_value()),
      file_(options.path, options.sync_full),
      database_(file_.database()),
      messages_(database_, shards_),
      records_(database_),
      keys_(durable_ ? &database_ : nullptr, quotas.index_bytes),
      history_(database_, limits),
      fates_(limits, durable_),
      fate_charge_(quotas.fate_bytes, 0) {}

void Committer::load(std::span<Shard::Restorer> shards, Time now) {
  fate_table::load(database_, fates_, now);
  std::vector<DeviceKey> damaged_devices;
  const bool are_records_sound = load_records(shards, damaged_devices);
  last_position_ = file_.last_position();
  const bool are_messages_sound = messages_.load([&](const Publication& publication, std::optional<Fate> ended) {
    const auto share =
        publication.client.empty() ? nullptr : quotas_.client_bytes.of(publication.client, &quotas_.stored_bytes);
    quotas_.charge(*publication.message, share ? *share : quotas_.stored_bytes);
    last_position_ = std::max(last_position_, publication.message->position);
    for (auto& shard : shards) shard.replay(publication, ended);
  });
  if (!are_records_sound || !are_messages_sound) {
    log::error("the store is damaged, and has lost {}; every device gets a gap",
               are_messages_sound ? "what it knew of some messages" : "some messages");
    file_.reset();
  }
  // A device's position may be that of a message which was lost.
  for (const auto& shard : shards) last_position_ = std::max(last_position_, shard.last_position());
  for (const DeviceKey& key : damaged_devices)
    shards[shard_of(key.user, shards_)].add_blank_device(key, last_position_, file_.run(), now);
  for (auto& shard : shards) shard.finish(file_.run(), last_position_, now);
  if (file_.is_wipe_owed()) wipes_.on_deleted(now);
}

/// Gives false if a record that is not a device's was damaged.
bool Committer::load_records(std::span<Shard::Restorer> shards, std::vector<DeviceKey>& damaged_devices) {
  using Kind = Record::Kind;
  bool is_sound = true;
  const std::size_t devices = records_.count_devices();
  for (auto& shard : shards) shard.expect_devices(devices / shards_);
  records_.load(Kind::device, [&](const std::string& user, std::string_view name, std::string_view bytes) {
    if (!bytes.empty()) return void(shards[shard_of(user, shards_)].add(Kind::device, user, bytes));
    log::error("the record of a device of user {} is damaged; it has lost its topics and messages, and gets a gap",
               excerpt(user));
    if (const auto names = device_in_record_name(name)) damaged_devices.push_back({user, *names});
  });
  records_.load(Kind::user, [&](const std::string& user, std::string_view, std::string_view bytes) {
    if (bytes.empty()) return void(is_sound = false);
    shards[shard_of(user, shards_)].add(Kind::user, user, bytes);
  });
  records_.load(Kind::topic, [&](const std::string& key, std::string_view, std::string_view bytes) {
    if (bytes.empty()) return void(is_sound = false);
    for (std::size_t shard = 0; shard < shards_; ++shard) {
      if (shards[shard].add(Kind::topic, key, bytes)) records_.hold_topic(key, shard);
    }
  });
  records_.load(Kind::retained, [&](const std::string& topic, std::string_view, std::string_view bytes) {
    bytes.empty() ? void(is_sound = false) : void(shards.front().add(Kind::retained, topic, bytes));
  });
  return is_sound;
}

/// Takes what is kept through failures.
void Committer::take_over(Job& job) {
  for (Record& record : job.records) records_.add(std::move(record), job.shard);
  for (const Ending& ending : job.ended) messages_.mark_ended(ending);
  for (const Position position : job.released) messages_.release(position);
  if (!health_error_ || unsaved_events_.size() < limits_.queue_messages)
    std::ranges::move(job.events, std::back_inserter(unsaved_events_));
  fates_.add(std::exchange(job.fates, {}));
  for (const auto& task : job.scrubs) {
    if (task.request.empty()) continue;
    fates_.erase(task.request);
    messages_.start_scrub();
  }
}

Result<bool> Committer::finish_scrub() {
  try {
    return !durable_ || (!messages_.is_scrubbing() && file_.wipe_log());
  } catch (const SqliteError& error) {
    return store_unavailable(error.what());
  }
}

/// The file says that a wipe is owed until one has ended, so that no stop or crash undoes that.
void Committer::wipe_deleted(Time now) {
  if (wipes_.start_if_due(now)) messages_.start_scrub();
  if (!wipes_.is_under_way() || health_error_) return;
  const Result<bool> is_done = finish_scrub();
  if (is_done && *is_done && wipes_.finish()) log::contain([this] { file_.set_wipe_owed(false); });
}

Batch Committer::commit(std::span<Job> jobs, Time now) {
  late_commits_.start(now, longest_ttl(limits_));
  for (Job& job : jobs) {
    for (auto& task : job.payload_reads) read_or_fail(task.result, [&] { return read_payloads(task.request); });
    take_over(job);
  }
  fates_.trim(now);
  fate_charge_.resize(fates_.bytes());

  Batch batch;
  // A failing disk is tried only now and then, so that refusals are quick.
  if (!health_error_ || std::chrono::abs(now - last_failure_) >= retry_interval) {
    try {
      write(jobs, now, batch);
      health_error_.reset();
    } catch (const std::exception& error) {
      database_.roll_back();
      batch = {};
      health_error_ = store_unavailable(error.what());
      last_failure_ = now;
    }
    settle(!health_error_);
  }

  wipe_deleted(now);
  std::optional<Result<bool>> is_scrubbed;
  for (Job& job : jobs) {
    if (!health_error_ && !job.scrubs.empty() && !is_scrubbed) is_scrubbed = finish_scrub();
    for (auto& task : job.scrubs) task.result = is_scrubbed;
    if (health_error_) fail_writes(job, *health_error_);
    for (auto& task : job.fate_reads) {
      fates_.read(task.request);
      task.result = std::move(task.request);
    }
    for (auto& task : job.fate_searches) {
      fates_.advance(task.request);
      task.result = std::move(task.request);
    }
    for (auto& task : job.reads) read_or_fail(task.result, [&] { return history_.read(task.request); });
    for (auto& task : job.room_lists) read_or_fail(task.result, [&] { return history_.list(std::move(task.request)); });
  }
  return batch;
}

MessagePool::Messages Committer::read_payloads(const MessagePool::Messages& headers) {
  MessagePool::Messages whole;
  for (auto& message : messages_.read(headers)) {
    if (message) {
      quotas_.charge_payload(*message);
    } else {
      log::error("the stored message {} is damaged; its devices get a gap in its place",
                 headers[whole.size()]->id.text());
    }
    whole.push_back(std::move(message));
  }
  return whole;
}

void Committer::write(std::span<Job> jobs, Time now, Batch& batch) {
  if (health_error_) probe();
  const bool uses_database = durable_ || std::ranges::any_of(jobs, [](const Job& job) {
                               return !job.posts.empty() || !job.deletions.empty() || !job.marks.empty();
                             });
  if (uses_database) database_.run("BEGIN");
  keys_.expire(now);
  batch.room = Reservation(quotas_);
  for (Publication event : unsaved_events_) admit(event, quotas_.stored_bytes, batch);
  for (Job& job : jobs) {
    for (auto& task : job.publishes) {
      task.first = batch.publications.size();
      task.result = accept(task.request, now, batch);
      task.end = batch.publications.size();
    }
    for (auto& task : job.posts) task.result = accept(task.request, now, batch);
    for (auto& task : job.deletions) task.result = accept(task.request, now, batch);
    for (auto& task : job.marks) task.result = history_.mark_read(task.request);
    for (auto& task : job.saves) task.result = Nothing();
    for (const auto& task : job.scrubs) {
      if (!task.request.empty()) history_.erase_marks(task.request);
    }
  }
  if (durable_) {
    if (messages_.tidy(batch.publications)) file_.set_last_position(last_position_);
    fate_table::write(database_, fates_);
    records_.write();
    messages_.append(batch.publications);
  }
  if (uses_database) database_.run("COMMIT");
}

/// A small write may fit where real ones do not, and readiness would then come and go.
void Committer::probe() {
  try {
    database_.run("PRAGMA wal_checkpoint(PASSIVE)");
  } catch (const SqliteError&) {  // NOLINT(bugprone-empty-catch): it only makes room; the write below decides.
  }
  database_.run("UPDATE runs SET probe = zeroblob(?)", limits_.payload_bytes);
  database_.run("UPDATE runs SET probe = NULL");
}

void Committer::settle(bool committed) {
  messages_.settle(committed);
  records_.settle(committed);
  keys_.settle(committed);
  late_commits_.settle(committed);
  history_.settle(committed);
  if (!committed) return;
  fates_.mark_saved();
  unsaved_events_ = {};
}

/// A user who holds nothing may add anything.
std::optional<Error> Committer::check_share_for(std::span<const Publication> publications, const Quota& share) const {
  const std::size_t most = user_share_of(limits_.stored_bytes);
  std::size_t bytes = share.used();
  for (const Publication& each : publications) bytes += Quotas::charge_for(*each.message);
  if ((share.used() == 0 && publications.size() == 1) || bytes <= most) return std::nullopt;
  return Error(Status::too_many, "user_store_full",
               "this user's pending messages would pass {} bytes, an eighth of --max-stored-bytes", most);
}

Result<std::vector<MessageId>> Committer::accept(std::vector<Publication>& publications, Time now, Batch& batch) {
  std::shared_ptr<Quota> share;
  if (!publications.empty() && !publications.front().client.empty()) {
    if (quotas_.is_half_full(limits_)) return no_room_for_clients();
    share = quotas_.client_bytes.of(publications.front().client, &quotas_.stored_bytes);
    if (auto full = check_share_for(publications, *share)) return *full;
  }
  if (auto full = are_notes(publications) ? std::nullopt : batch.room.add(publications, limits_)) return *full;
  std::vector<MessageId> ids;
  ids.reserve(publications.size());
  for (auto& publication : publications)
    ids.push_back(accept(publication, share ? *share : quotas_.stored_bytes, now, batch));
  return ids;
}

MessageId Committer::accept(Publication& publication, Quota& quota, Time now, Batch& batch) {
  const MessageId id = publication.message->id;
  if (publication.may_be_retried && late_commits_.is_repeat(publication)) return id;
  if (!publication.idempotency_key.empty()) {
    MessageId first_id;
    const auto is_repeat = [&](const std::string& scope) {
      const auto* first = keys_.find(scope);
      if (!first) keys_.add(scope, id, quotas_.index_bytes, now);
      if (first) first_id = std::max(first_id, first->id);
      return first != nullptr;
    };
    if (publication.users.empty()) {
      if (is_repeat(topic_key_scope(publication))) return first_id;
    } else {
      std::erase_if(publication.users, [&](const auto& user) { return is_repeat(user_key_scope(publication, user)); });
      if (publication.users.empty()) return first_id;
    }
  }
  if (durable_ && publication.message->is_note() && room_of(publication.message->topic())) {
    file_.set_wipe_owed(true);
    wipes_.on_deleted(now);
  }
  admit(publication, quota, batch);
  return id;
}

/// A key keeps no text, which a deletion would have to find. Where the room has let the first go, the repeat stands in.
ChatMessage Committer::first_post(const ChatPost& repeat, const MessageId& id) {
  return history_.find(repeat.room, id).value_or(with_id(repeat.message, id));
}

bool Committer::accept(ChatDeletion& deletion, Time now, Batch& batch) {
  const auto outcome = history_.erase(deletion);
  if (outcome != ChatHistory::Erased::now) return outcome == ChatHistory::Erased::before;
  accept(deletion.note, quotas_.stored_bytes, now, batch);
  accept(deletion.news, quotas_.stored_bytes, now, batch);
  batch.chat.emplace_back(deletion.room, deletion.entry);
  return true;
}

Result<ChatMessage> Committer::accept(ChatPost& post, Time now, Batch& batch) {
  const std::string scope = post.publication.idempotency_key.empty() ? "" : chat_key_scope(post);
  if (const auto* first = keys_.find(scope)) return first_post(post, first->id);
  if (auto first = history_.find_first(post)) return std::move(*first);
  if (auto full = batch.room.add({&post.publication, 1}, limits_)) return *full;
  const auto share = post.is_clients ? quotas_.client_bytes.of(post.username, &quotas_.stored_bytes) : nullptr;
  if (auto full = share ? check_share_for({&post.publication, 1}, *share) : std::nullopt) return *full;
  Quota& quota = share ? *share : quotas_.stored_bytes;
  const auto index = history_.append(post);
  if (!index) return index.error();
  post.message.index = *index;
  if (!scope.empty()) keys_.add(scope, post.message.id, quota, now);
  admit(post.publication, quota, batch);
  batch.chat.emplace_back(post.room, post.message);
  return std::move(post.message);
}

void Committer::admit(Publication& publication, Quota& quota, Batch& batch) {
  Message& message = *publication.message;
  RAMEN_ASSERT(batch.publications.empty() || batch.publications.back().message->position == last_position_);
  message.position = ++last_position_;
  quotas_.charge(message, quota);
  batch.publications.push_back(std::move(publication));
}

bool Committer::close(Time now) {
  // The first may leave some rows for a later one.
  const Time time = std::max(now, last_failure_ + retry_interval);
  wipes_.hurry();
  for (int i = 0; i < 2 || (messages_.is_scrubbing() && !health_error_); ++i) commit({}, time);
  try {
    if (!health_error_) file_.mark_clean();
  } catch (const SqliteError& error) {
    health_error_ = store_unavailable(error.what());
  }
  return !health_error_;
}

}  // namespace ramen
