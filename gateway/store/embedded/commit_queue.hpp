#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "core/histogram.hpp"
#include "core/retention.hpp"
#include "gateway/store/embedded/held_answers.hpp"
#include "gateway/store/embedded/storage.hpp"

namespace ramen {

/// Carries jobs from the shards to the storage, and what was committed back to them. Any thread may call it.
/// A batch reaches every shard's inbox before any shard learns that its job is done.
class CommitQueue {
 public:
  /// One commit as one shard sees it, or a broadcast.
  struct Notice {
    std::shared_ptr<const Batch> batch;  ///< Null if nothing was accepted.
    std::vector<Job> finished;
    std::shared_ptr<const Broadcast> broadcast = {};
  };

  CommitQueue(Storage& storage, Retention& retention, std::size_t shards)
      : storage_(storage), retention_(retention), holds_(shards), inboxes_(shards) {}

  /// `wake` is called, on any thread, when the shard's inbox stops being empty.
  void attach(std::size_t shard, std::function<void()> wake) { inboxes_[shard].wake = std::move(wake); }

  void submit(Job job);

  /// It waits for no commit.
  void broadcast(Broadcast broadcast);

  /// Returns when there are jobs, or after `timeout`.
  void wait_for_jobs(std::chrono::milliseconds timeout);

  /// Commits all submitted jobs together.
  void commit(const std::function<Time()>& clock);

  bool has_notices(std::size_t shard) const { return inboxes_[shard].filled.load(); }
  std::vector<Notice> take_notices(std::size_t shard);

  /// Tells every shard whose publishers this one holds back.
  void set_holds(std::size_t shard, Holds holds);
  const SharedHolds& holds() const { return holds_; }

  /// Whether a commit has been under way for so long that no one should wait for it.
  bool is_stalled() const;
  static Error stall_error();

  std::optional<Error> health_error() const;
  Histogram commit_time() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Inbox {
    std::vector<Notice> notices;
    std::atomic<bool> filled = false;
    std::function<void()> wake;
  };

  /// Puts a notice in each shard's inbox, unless it is empty.
  void notify(std::vector<Notice> notices);

  Storage& storage_;
  Retention& retention_;
  SharedHolds holds_;
  std::mutex commit_mutex_;
  std::atomic<Clock::time_point> stalled_from_ = Clock::time_point::max();
  mutable std::mutex mutex_;  ///< Guards all below.
  std::condition_variable submitted_;
  std::vector<Job> jobs_;
  std::deque<Inbox> inboxes_;
  std::optional<Error> health_error_;
  Histogram commit_time_;
};

}  // namespace ramen
