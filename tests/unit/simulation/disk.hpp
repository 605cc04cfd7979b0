#pragma once

#include <memory>

#include "gateway/store/embedded/storage.hpp"

namespace ramen::test::simulation {

/// What outlasts the gateway's process.
class Disk {
 public:
  struct Counts {
    std::size_t messages = 0;  ///< Not 0 while some shard has yet to release one.
    std::size_t records = 0;
  };

  virtual ~Disk() = default;

  /// Destroying the storage before `close` is a crash.
  virtual std::shared_ptr<Storage> open(const Limits& limits, Quotas& quotas, std::size_t shards) = 0;
  virtual bool close(Time now) = 0;

  /// Copies what has been committed.
  virtual void back_up() = 0;

  /// All that can be found there of messages.
  virtual std::string contents() = 0;

  // While no storage is open.
  virtual void restore() = 0;
  virtual Counts counts() = 0;

  // Each gives whether this disk can do it.
  virtual bool damage_payload(const MessageId& /*id*/) { return false; }
  virtual bool set_failing(bool /*is_failing*/) { return false; }
};

}  // namespace ramen::test::simulation
