#pragma once

#include "gateway/base/serial_queues.hpp"
#include "gateway/node/per_loop.hpp"
#include "gateway/store/store.hpp"

namespace ramen {

/// One loop's way to any user's devices. Each call is taken to the user's loop, and answered on this one. Otherwise
/// each does what `Store`'s method of the same name does.
class Users {
 public:
  /// Returns an error to cancel a queued change, or nothing to let it run.
  using Veto = std::function<std::optional<Error>()>;

  Users(Loop& loop, Store& store, const PerLoop<Users>& all) : loop_(loop), store_(store), all_(all) {}

  void ack(const Ack& ack, Done<std::size_t> done);
  void report(const std::string& user, const std::string& device_id, Done<UserReport> done);
  void forget(const std::string& user, const std::string& device_id, Done<bool> done);

  /// A user's changes are made one at a time, because each holds copies of all the device's topics until it is
  /// answered. `veto` is asked when the change's turn comes, on the user's loop.
  void change_topics(const TopicChange& change, Veto veto, Done<TopicSet> done);

 private:
  void queue_change(Loop& home, const TopicChange& change, const Veto& veto, const Done<TopicSet>& done);

  Loop& loop_;
  Store& store_;
  const PerLoop<Users>& all_;
  SerialQueues changes_;  ///< By user.
};

}  // namespace ramen
