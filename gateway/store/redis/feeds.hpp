#pragma once

#include <map>
#include <memory>

#include "gateway/store/redis/user_calls.hpp"
#include "gateway/store/store.hpp"

namespace ramen {

/// One loop's connected devices. Each takes from its mailbox a batch at a time, and only once its last batch has been
/// written, so that a backlog waits in Redis, where priority acts on it.
class RedisFeeds {
 public:
  RedisFeeds(RedisContext& context, UserCalls& users) : context_(context), users_(users) {}

  std::unique_ptr<Feed> connect(const ConnectRequest& request, Receiver& receiver, Done<Opened> opened);

  void wake(std::uint64_t serial, Wakes::Cause cause);
  void wake_all();

  /// Each device takes three times in a lease, whether it was woken or not. That also renews the lease.
  void tick();

 private:
  class Holder;
  class HeldFeed;

  RedisContext& context_;
  UserCalls& users_;
  std::map<std::uint64_t, std::shared_ptr<Holder>> holders_;  ///< By serial number.
  std::uint64_t last_serial_ = 0;
  std::uint64_t last_renewed_ = 0;
  double renewals_owed_ = 0;
  std::vector<std::uint64_t> failed_;
  Instant next_retry_;
};

}  // namespace ramen
