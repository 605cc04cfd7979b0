#pragma once

#include <optional>
#include <span>

#include "core/shard_restorer.hpp"
#include "gateway/store/embedded/job.hpp"

namespace ramen {

/// What keeps the shards' messages and records. It has no rule of delivery: `core/changes.hpp` says what it does. Each
/// shard releases a topic's message once, and a message to users if it has one of them. The `Retention` releases one
/// that has `retain` too.
class Storage {
 public:
  /// Gives each shard's restorer all that it has, and finishes it. Called once, before any commit.
  virtual void load(std::span<Shard::Restorer> shards, Time now) = 0;

  /// Does all the jobs in one step, and gives every task its result. With none, it only does what housekeeping is due.
  virtual Batch commit(std::span<Job> jobs, Time now) = 0;

  /// Why the last attempt to write failed, if it did.
  virtual std::optional<Error> health_error() const = 0;

 protected:
  ~Storage() = default;
};

}  // namespace ramen
