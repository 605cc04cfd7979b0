#include "gateway/store/embedded/committer.hpp"

#include <algorithm>

#include "core/assert.hpp"
#include "core/idempotency.hpp"
#include "core/store_errors.hpp"
#include "gateway/store/records.hpp"

namespace ramen {
namespace {

constexpr auto retry_interval = std::chrono::milliseconds(500);

void fail_writes(Job& job, const Error& error) {
  for (auto& task : job.publishes) task.result = error;
  for (auto& task : job.posts) task.result = error;
  for (auto& task : job.saves) task.result = error;
}

}  // namespace

Committer::Committer(const Options& options, const Limits& limits, Quotas& quotas)
    : limits_(limits),
      quotas_(quotas),
      shards_(options.shards),
      durable_(options.path.has_value()),
      file_(options.path, options.sync_full),
      database_(file_.database()),
      log_(database_, shards_),
      keys_(durable_ ? &database_ : nullptr, quotas.stored_bytes),
      history_(database_, limits) {}

Committer::Contents Committer::load() {
  Contents contents{std::vector<std::vector<UserState>>(shards_), log_.load()};
  for (const auto& publication : contents.log) {
    publication.message->charge = Charge(quotas_.stored_bytes, publication.message->footprint());
    last_position_ = publication.message->position;
  }
  for (auto rows = database_.query("SELECT name, generation, state FROM users"); rows.next();) {
    UserState state = records::decode_user(rows.bytes(0), rows.bytes(2));
    // Each run that crashed since it was saved may have given a block of numbers, and voided any.
    if (const auto crashes = file_.generation() - rows.number(1); crashes > 0) {
      for (auto& device : state.devices) device.mailbox.void_numbers(crashes * seq_block);
    }
    last_position_ = std::max(last_position_, state.as_of);
    contents.users[shard_of(state.name, shards_)].push_back(std::move(state));
  }
  contents.last = last_position_;
  return contents;
}

Batch Committer::commit(std::span<Job> jobs, Time now) {
  for (Job& job : jobs) {
    for (SavedUser& user : job.users) unsaved_users_[std::move(user.name)] = std::move(user.state);
    for (const Position position : job.released) log_.release(position);
    if (!health_error_ || unsaved_events_.size() < limits_.queue_messages)
      std::ranges::move(job.events, std::back_inserter(unsaved_events_));
  }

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

  for (Job& job : jobs) {
    if (health_error_) fail_writes(job, *health_error_);
    for (auto& task : job.reads) {
      try {
        task.result = history_.read(task.request);
      } catch (const std::exception& error) {
        task.result = store_unavailable(error.what());
      }
    }
  }
  return batch;
}

void Committer::write(std::span<Job> jobs, Time now, Batch& batch) {
  if (health_error_) probe();
  const bool uses_database = durable_ || std::ranges::any_of(jobs, [](const Job& job) { return !job.posts.empty(); });
  if (uses_database) database_.run("BEGIN");
  keys_.expire(now);
  for (Publication event : unsaved_events_) admit(event, quotas_.stored_bytes, batch);
  for (Job& job : jobs) {
    for (auto& task : job.publishes) task.result = accept(task.request, now, batch);
    for (auto& task : job.posts) task.result = accept(task.request, now, batch);
    for (auto& task : job.saves) task.result = Nothing();
  }
  if (durable_) {
    log_.tidy();
    write_users();
    log_.append(batch.publications);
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

void Committer::write_users() {
  for (const auto& [name, state] : unsaved_users_) {
    if (state.empty()) {
      database_.run("DELETE FROM users WHERE name = ?", name);
    } else {
      database_.run("INSERT INTO users VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET generation = ?2, state = ?3", name,
                    file_.generation(), state);
    }
  }
}

void Committer::settle(bool committed) {
  log_.settle(committed);
  keys_.settle(committed);
  history_.settle(committed);
  if (committed) unsaved_events_ = {};
  if (committed && !unsaved_users_.empty()) unsaved_users_ = TextMap<std::string>();
}

std::optional<Error> Committer::check_room_for(std::span<const Publication> publications) const {
  // At worst each user has no device yet, and gets an idempotency key.
  constexpr std::size_t bytes_per_user = Shard::waiting_user_bytes + IdempotencyKeys::entry_bytes;
  std::size_t bytes = quotas_.stored_bytes.used();
  Priority lowest = Priority::high;
  for (const auto& publication : publications) {
    lowest = std::max(lowest, publication.message->priority);
    bytes += publication.message->footprint() + publication.users.size() * bytes_per_user;
  }
  const std::size_t most = stored_bytes_for(lowest, limits_.stored_bytes);
  if (bytes <= most) return std::nullopt;
  return Error(Cause::store_full, "pending messages would pass {} bytes, the most at {} priority (--max-stored-bytes)",
               most, name_of(lowest));
}

/// A user who holds nothing may post one message of any size.
std::optional<Error> Committer::check_share_for(const ChatPost& post, const Quota& share) const {
  const std::size_t most = user_share_of(limits_.stored_bytes);
  if (share.used() == 0 || share.used() + post.publication.message->footprint() <= most) return std::nullopt;
  return Error(Status::too_many, "user_store_full",
               "this user's pending posts would pass {} bytes, an eighth of --max-stored-bytes", most);
}

Result<std::vector<MessageId>> Committer::accept(std::vector<Publication>& publications, Time now, Batch& batch) {
  if (auto full = check_room_for(publications)) return *full;
  std::vector<MessageId> ids;
  ids.reserve(publications.size());
  for (auto& publication : publications) ids.push_back(accept(publication, now, batch));
  return ids;
}

MessageId Committer::accept(Publication& publication, Time now, Batch& batch) {
  const MessageId id = publication.message->id;
  if (!publication.idempotency_key.empty()) {
    MessageId first_id;
    const auto is_repeat = [&](const std::string& scope) {
      const auto* first = keys_.find(scope);
      if (!first) keys_.add(scope, id, {}, quotas_.stored_bytes, now);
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
  admit(publication, quotas_.stored_bytes, batch);
  return id;
}

Result<ChatMessage> Committer::accept(ChatPost& post, Time now, Batch& batch) {
  const std::string scope = post.publication.idempotency_key.empty() ? "" : chat_key_scope(post);
  if (const auto* first = keys_.find(scope)) return ChatMessage{0, first->id, first->chat_json};
  if (auto full = check_room_for({&post.publication, 1})) return *full;
  const auto share = post.is_clients ? quotas_.client_bytes.of(post.username, &quotas_.stored_bytes) : nullptr;
  if (auto full = share ? check_share_for(post, *share) : std::nullopt) return *full;
  Quota& quota = share ? *share : quotas_.stored_bytes;
  const auto index = history_.append(post);
  if (!index) return index.error();
  post.message.index = *index;
  if (!scope.empty()) keys_.add(scope, post.message.id, post.message.json, quota, now);
  admit(post.publication, quota, batch);
  batch.chat.emplace_back(post.room, post.message);
  return std::move(post.message);
}

void Committer::admit(Publication& publication, Quota& quota, Batch& batch) {
  Message& message = *publication.message;
  RAMEN_ASSERT(batch.publications.empty() || batch.publications.back().message->position == last_position_);
  message.position = ++last_position_;
  message.charge = Charge(quota, message.footprint());
  batch.publications.push_back(std::move(publication));
}

bool Committer::close(Time now) {
  commit({}, std::max(now, last_failure_ + retry_interval));
  try {
    if (!health_error_) file_.mark_clean();
  } catch (const SqliteError& error) {
    health_error_ = store_unavailable(error.what());
  }
  return !health_error_;
}

}  // namespace ramen
