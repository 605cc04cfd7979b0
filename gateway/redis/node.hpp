#pragma once

#include <memory>
#include <vector>

#include "gateway/redis/link.hpp"

namespace ramen::redis {

/// How far a write must have gone before it is answered.
enum class Safety : std::uint8_t {
  primary,
  replica,
  replica_if_able,  ///< A replica that lags is no error. See `Client::is_confirmed`.
};

/// One Redis process. Writes that wait for a replica have their own connection, because `WAIT` holds up all behind it.
class Node {
 public:
  Node(Loop& loop, const Server& server, const HostPort& where);

  Link& link(Safety safety = Safety::primary) { return safety == Safety::primary ? *plain_ : *waited_; }

  /// Call before sending on `link(Safety::replica)`. The question then goes behind this turn's commands.
  void expect_confirming();

  /// Calls `done` once all that `link(Safety::replica)` has answered is on a replica, if there is any replica.
  void confirm(std::function<void(const std::optional<Error>&)> done);

  /// Whether the last wait for a replica has timed out, and that was a moment ago.
  bool is_lagging() const { return instant_now() < lagging_until_; }

  void drop(const Error& error);
  void tick(Instant now);
  bool is_idle() const { return plain_->is_idle() && waited_->is_idle(); }

  const HostPort address;

 private:
  void start_confirming();
  void ask_for_replicas();
  void wait_for_replica();
  void finish_confirming(const std::optional<Error>& error);

  Loop& loop_;
  std::unique_ptr<Link> plain_;
  std::unique_ptr<Link> waited_;
  std::vector<std::function<void(const std::optional<Error>&)>> unconfirmed_;
  bool is_question_owed_ = false;  ///< Commands have been sent since the last.
  bool is_waiting_ = false;
  bool has_replica_ = false;
  Instant lagging_until_;
  Interval lag_warnings_{std::chrono::minutes(1)};
  Lifetime lifetime_;
};

}  // namespace ramen::redis
