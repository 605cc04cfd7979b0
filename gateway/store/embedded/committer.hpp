#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/fate_book.hpp"
#include "core/shard.hpp"
#include "gateway/store/embedded/chat_history.hpp"
#include "gateway/store/embedded/idempotency_keys.hpp"
#include "gateway/store/embedded/late_commits.hpp"
#include "gateway/store/embedded/message_table.hpp"
#include "gateway/store/embedded/record_tables.hpp"
#include "gateway/store/embedded/storage.hpp"
#include "gateway/store/embedded/store_file.hpp"
#include "gateway/store/embedded/wipe_schedule.hpp"

namespace ramen {

/// The storage in SQLite. It puts all shards' messages in one order, and makes a group of jobs safe in one transaction.
class Committer final : public Storage {
 public:
  struct Options {
    std::optional<std::string> path;  ///< With none, nothing outlives the process.
    bool sync_full = false;
    std::size_t shards = 1;
  };

  Committer(const Options& options, const Limits& limits, Quotas& quotas);

  void load(std::span<Shard::Restorer> shards, Time now) override;
  Batch commit(std::span<Job> jobs, Time now) override;
  std::optional<Error> health_error() const override { return health_error_; }

  std::vector<Revocation> load_revocations(Time now) { return records_.load_revocations(now); }
  const std::string& identity() const { return file_.identity(); }

  /// Records a clean stop, if all was saved. Returns whether it was.
  bool close(Time now);

 private:
  void write(std::span<Job> jobs, Time now, Batch& batch);
  Result<std::vector<MessageId>> accept(std::vector<Publication>& publications, Time now, Batch& batch);
  Result<ChatMessage> accept(ChatPost& post, Time now, Batch& batch);
  MessageId accept(Publication& publication, Quota& quota, Time now, Batch& batch);
  bool accept(ChatDeletion& deletion, Time now, Batch& batch);
  ChatMessage first_post(const ChatPost& repeat, const MessageId& id);
  void admit(Publication& publication, Quota& quota, Batch& batch);
  std::optional<Error> check_share_for(std::span<const Publication> publications, const Quota& share) const;
  bool load_records(std::span<Shard::Restorer> shards, std::vector<DeviceKey>& damaged_devices);

  void wipe_deleted(Time now);
  MessagePool::Messages read_payloads(const MessagePool::Messages& headers);
  void take_over(Job& job);
  Result<bool> finish_scrub();
  void probe();
  void settle(bool committed);

  const Limits& limits_;
  Quotas& quotas_;
  std::size_t shards_;
  bool durable_;
  StoreFile file_;
  Sqlite& database_;
  MessageTable messages_;
  RecordTables records_;
  IdempotencyKeys keys_;
  LateCommits late_commits_;
  ChatHistory history_;
  FateBook fates_;
  Charge fate_charge_;
  std::vector<Publication> unsaved_events_;  ///< Saved with or before the states that they tell of.
  Position last_position_ = 0;
  std::optional<Error> health_error_;
  Time last_failure_;
  WipeSchedule wipes_;
};

}  // namespace ramen
