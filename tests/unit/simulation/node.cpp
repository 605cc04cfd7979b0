#include "node.hpp"

namespace ramen::test::simulation {

Node::Node(World& world, const Limits& limits, const std::string& path, std::size_t shards)
    : world_(world),
      committer_({path, false, shards}, limits, quotas_),
      commit_queue_(committer_, shards),
      loops_(shards) {
  Committer::Contents contents = committer_.load();
  loaded_messages_ = contents.log.size();
  RoomListener& rooms = *this;
  for (std::size_t shard = 0; shard < shards; ++shard) {
    Loop& loop = loops_[shard];
    EmbeddedStore::Host host{[&world] { return world.now; }, [&loop] { loop.turn_requested = true; }, [] {}};
    loop.store = std::make_unique<EmbeddedStore>(limits, quotas_, Shard::Options{shard, shards, true}, commit_queue_,
                                                 rooms, std::move(host));
    loop.store->restore(contents);
    loop.turned_at = loop.committed_until = world.moment();
  }
  world_.note("start", "{} shards, {} messages in the log", shards, loaded_messages_);
}

bool Node::turn(std::size_t shard) {
  Loop& loop = loops_[shard];
  if (!std::exchange(loop.turn_requested, false)) return false;
  world_.note("turn", "shard {}", shard);
  loop.store->turn();
  loop.turned_at = world_.moment();
  return true;
}

void Node::commit() {
  world_.note("commit", "all that was submitted");
  commit_queue_.commit([this] { return world_.now; });
  if (const auto health_error = commit_queue_.health_error()) throw std::runtime_error(health_error->message);
  for (Loop& loop : loops_) loop.committed_until = loop.turned_at;
}

void Node::stop(std::size_t shard) {
  world_.note("stop", "shard {}", shard);
  loops_[shard].store->stop([] {});
  loops_[shard].turned_at = world_.moment();
}

void Node::close() {
  world_.note("close", "the file");
  require(committer_.close(world_.now), "a clean stop was not recorded");
}

}  // namespace ramen::test::simulation
