#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/shard.hpp"
#include "gateway/store/embedded/chat_history.hpp"
#include "gateway/store/embedded/idempotency_keys.hpp"
#include "gateway/store/embedded/job.hpp"
#include "gateway/store/embedded/message_log.hpp"
#include "gateway/store/embedded/store_file.hpp"

namespace ramen {

/// Puts all shards' messages in one order, and makes a group of jobs safe in one transaction.
class Committer {
 public:
  struct Options {
    std::optional<std::string> path;  ///< With none, nothing outlives the process.
    bool sync_full = false;
    std::size_t shards = 1;
  };

  /// What the file holds.
  struct Contents {
    std::vector<std::vector<UserState>> users;  ///< By shard.
    std::vector<Publication> log;
    Position last = 0;
  };

  Committer(const Options& options, const Limits& limits, Quotas& quotas);

  /// Called once, before any commit.
  Contents load();

  /// Gives every task its result. With no jobs, it only does what housekeeping is due.
  Batch commit(std::span<Job> jobs, Time now);

  const std::string& identity() const { return file_.identity(); }

  /// Why the last attempt to write failed, if it did.
  const std::optional<Error>& health_error() const { return health_error_; }

  /// Records a clean stop, if all was saved. Returns whether it was.
  bool close(Time now);

 private:
  void write(std::span<Job> jobs, Time now, Batch& batch);
  Result<std::vector<MessageId>> accept(std::vector<Publication>& publications, Time now, Batch& batch);
  Result<ChatMessage> accept(ChatPost& post, Time now, Batch& batch);
  MessageId accept(Publication& publication, Time now, Batch& batch);
  void admit(Publication& publication, Quota& quota, Batch& batch);
  std::optional<Error> check_share_for(const ChatPost& post, const Quota& share) const;
  std::optional<Error> check_room_for(std::span<const Publication> publications) const;
  void write_users();
  void probe();
  void settle(bool committed);

  const Limits& limits_;
  Quotas& quotas_;
  std::size_t shards_;
  bool durable_;
  StoreFile file_;
  Sqlite& database_;
  MessageLog log_;
  IdempotencyKeys keys_;
  ChatHistory history_;
  TextMap<std::string> unsaved_users_;  ///< Kept through failures: no message may be deleted before they are saved.
  std::vector<Publication> unsaved_events_;  ///< Saved with or before the states that they tell of.
  Position last_position_ = 0;
  std::optional<Error> health_error_;
  Time last_failure_;
};

}  // namespace ramen
