#pragma once

#include <deque>

#include "disk.hpp"
#include "gateway/store/embedded/embedded_store.hpp"
#include "world.hpp"

namespace ramen::test::simulation {

/// One life of the gateway's process: the real store, with each thread's work as a step to be called.
/// Destroying it before its disk is closed is a crash.
class Node final : RoomListener, Storage {
 public:
  Node(World& world, const Limits& limits, Disk& disk, std::size_t shards);

  std::size_t shards() const { return loops_.size(); }
  Store& store(std::size_t shard) { return *loops_[shard].store; }
  EmbeddedStore& store_of(std::string_view user) { return *loops_[shard_of(user, shards())].store; }
  const Quotas& quotas() const { return quotas_; }

  /// Does nothing, and returns false, unless the store has asked for a turn.
  bool turn(std::size_t shard);
  void tick(std::size_t shard);

  /// Gives the `$events/unacked` that it has accepted. `meanwhile` runs when the retention has the batch, and no loop
  /// has.
  std::vector<std::shared_ptr<const Message>> commit(const std::function<void()>& meanwhile = [] {});
  void stop(std::size_t shard);

  /// Whether the user's loop has taken in all that was committed.
  bool has_delivered(std::string_view user) const { return !commit_queue_.has_notices(shard_of(user, shards())); }

  /// What was asked of the user's loop before this has been committed, and nothing since.
  Moment committed_until(std::string_view user) const { return loops_[shard_of(user, shards())].committed_until; }

  /// When everything had last been saved and answered.
  Moment confirmed_until() const { return confirmed_until_; }

  /// Whether no thread has work to do.
  bool is_idle() const;

  /// Whether any commit has.
  bool has_failed() const { return failed_at_ != 0; }

  /// What has failed is tried again at a tick. True, too, if nothing has failed.
  bool has_retried_since(std::string_view user, Moment moment) const;

 private:
  struct Loop {
    std::unique_ptr<EmbeddedStore> store;
    bool turn_requested = false;
    Moment turned_at = 0;
    Moment ticked_at = 0;
    Moment committed_until = 0;
  };

  // Nothing is posted to a room.
  void on_chat(const std::string&, const ChatMessage&) override {}
  void on_room_reached(const std::string&, ChatIndex) override {}
  void on_room_cleared(const std::string&, ChatIndex) override {}
  void on_room_event(const RoomEvent&) override {}

  // It passes the commit queue's calls on, to see what the gateway publishes itself.
  void load(std::span<Shard::Restorer> shards, Time now) override { storage_->load(shards, now); }
  Batch commit(std::span<Job> jobs, Time now) override;
  std::optional<Error> health_error() const override { return storage_->health_error(); }

  World& world_;
  Quotas quotas_;
  std::shared_ptr<Storage> storage_;
  Retention retention_;
  CommitQueue commit_queue_;
  std::deque<Loop> loops_;
  std::vector<std::shared_ptr<const Message>> unacked_;
  bool has_jobs_ = false;
  Moment failed_at_ = 0;
  Moment confirmed_until_ = world_.moment();
};

}  // namespace ramen::test::simulation
