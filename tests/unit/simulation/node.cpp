#include "node.hpp"

#include <algorithm>

namespace ramen::test::simulation {

Node::Node(World& world, const Limits& limits, Disk& disk, std::size_t shards)
    : world_(world),
      storage_(disk.open(limits, quotas_, shards)),
      retention_(limits, quotas_, true),
      commit_queue_(*this, retention_, shards),
      loops_(shards) {
  world_.note("start", "{} shards", shards);
  RoomListener& rooms = *this;
  std::vector<Shard::Restorer> restorers;
  restorers.reserve(shards);
  for (std::size_t shard = 0; shard < shards; ++shard) {
    Loop& loop = loops_[shard];
    EmbeddedStore::Host host{[&world] { return world.now; }, [&loop] { loop.turn_requested = true; },
                             [this] { has_jobs_ = true; }};
    const Shard::Options options{shard, shards, true, world.dice.below(~std::size_t{0}), false, &retention_};
    loop.store = std::make_unique<EmbeddedStore>(limits, quotas_, options, commit_queue_, rooms, std::move(host));
    loop.turned_at = loop.committed_until = world.moment();
    restorers.push_back(loop.store->restorer());
  }
  load(restorers, world.now);
}

bool Node::turn(std::size_t shard) {
  Loop& loop = loops_[shard];
  if (!std::exchange(loop.turn_requested, false)) return false;
  world_.note("turn", "shard {}", shard);
  loop.store->turn();
  if (!has_failed() && is_idle()) confirmed_until_ = world_.moment();
  loop.turned_at = world_.moment();
  return true;
}

void Node::tick(std::size_t shard) {
  Loop& loop = loops_[shard];
  // A turn that is due may bring news of a failure, which only a later tick acts on.
  if (!loop.turn_requested) loop.ticked_at = world_.moment();
  loop.store->tick();
}

Batch Node::commit(std::span<Job> jobs, Time now) {
  Batch batch = storage_->commit(jobs, now);
  for (const Publication& publication : batch.publications) {
    if (publication.message->topic() == "$events/unacked") unacked_.push_back(publication.message->unstored_copy());
  }
  return batch;
}

std::vector<std::shared_ptr<const Message>> Node::commit(const std::function<void()>& meanwhile) {
  // The queue reads the clock before it commits, and again before it tells the loops.
  bool has_begun = false;
  commit_queue_.commit([&] {
    if (std::exchange(has_begun, true)) meanwhile();
    return world_.now;
  });
  has_jobs_ = false;
  const bool is_saved = !storage_->health_error();
  world_.note(is_saved ? "commit" : "failed commit", "all that was submitted");
  if (!is_saved) {
    failed_at_ = world_.moment();
    return {};
  }
  for (Loop& loop : loops_) loop.committed_until = loop.turned_at;
  return std::exchange(unacked_, {});
}

void Node::stop(std::size_t shard) {
  world_.note("stop", "shard {}", shard);
  loops_[shard].store->stop([] {});
  loops_[shard].turned_at = world_.moment();
}

bool Node::has_retried_since(std::string_view user, Moment moment) const {
  return !has_failed() || loops_[shard_of(user, shards())].ticked_at > std::max(moment, failed_at_);
}

bool Node::is_idle() const {
  return !has_jobs_ && std::ranges::none_of(loops_, &Loop::turn_requested);
}

}  // namespace ramen::test::simulation
