#pragma once

#include <deque>

#include "gateway/store/embedded/embedded_store.hpp"
#include "world.hpp"

namespace ramen::test::simulation {

/// One life of the gateway's process: the real store on a real file, with each thread's work as a step to be called.
/// Destroying it before `close` is a crash.
class Node final : RoomListener {
 public:
  Node(World& world, const Limits& limits, const std::string& path, std::size_t shards);

  std::size_t shards() const { return loops_.size(); }
  Store& store(std::size_t shard) { return *loops_[shard].store; }
  EmbeddedStore& store_of(std::string_view user) { return *loops_[shard_of(user, shards())].store; }

  /// Does nothing, and returns false, unless the store has asked for a turn.
  bool turn(std::size_t shard);
  void commit();
  void stop(std::size_t shard);
  void close();

  /// The user's mailboxes have been given all that was accepted before this.
  Moment delivered_until(std::string_view user) const { return loops_[shard_of(user, shards())].turned_at; }

  /// What was asked of the user's loop before this has been committed, and nothing since.
  Moment committed_until(std::string_view user) const { return loops_[shard_of(user, shards())].committed_until; }

  std::size_t loaded_messages() const { return loaded_messages_; }

 private:
  struct Loop {
    std::unique_ptr<EmbeddedStore> store;
    bool turn_requested = false;
    Moment turned_at = 0;
    Moment committed_until = 0;
  };

  // Nothing is posted to a room.
  void on_chat(const std::string&, const ChatMessage&) override {}
  void on_room_reached(const std::string&, ChatIndex) override {}

  World& world_;
  Quotas quotas_;
  Committer committer_;
  CommitQueue commit_queue_;
  std::deque<Loop> loops_;
  std::size_t loaded_messages_ = 0;
};

}  // namespace ramen::test::simulation
