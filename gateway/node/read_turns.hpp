#pragma once

#include <map>

#include "core/principal.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/base/done.hpp"
#include "gateway/base/serial_queues.hpp"

namespace ramen {

/// One loop's reads that can cost the store far more than they give. Those of one user's tokens go one at a time, with
/// a rest after a slow one, so that no user can keep the store busy.
class ReadTurns {
 public:
  /// `read` must not throw. This throws a 429.
  template <class T>
  void add(const Principal& principal, std::function<void(Done<T>)> read, Done<T> done) {
    if (principal.role != Principal::Role::client) return read(std::move(done));
    const auto start = [this, user = principal.user, read = std::move(read), done = std::move(done)] {
      read([this, user, done, started = instant_now()](Result<T> result) {
        finish(user, instant_now() - started);
        done(std::move(result));
      });
    };
    if (!turns_.add(principal.user, start))
      throw Error(Status::too_many, "too_many_reads", "too many of this user's reads are waiting");
  }

  void tick() {
    for (const Instant now = instant_now(); !resting_.empty() && resting_.begin()->first <= now;)
      turns_.finish(resting_.extract(resting_.begin()).mapped());
  }

 private:
  void finish(const std::string& user, Instant::duration time) {
    if (time < std::chrono::milliseconds(20)) return turns_.finish(user);
    resting_.emplace(instant_now() + std::min<Instant::duration>(2 * time, std::chrono::seconds(1)), user);
  }

  SerialQueues turns_;
  std::multimap<Instant, std::string> resting_;
};

}  // namespace ramen
