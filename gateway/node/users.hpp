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

  Users(Loop& loop, Store& store, Revocations& revocations, const PerLoop<Users>& all)
      : loop_(loop), store_(store), revocations_(revocations), all_(all) {}

  void ack(const Ack& ack, Done<std::size_t> done);
  void report(const std::string& user, const std::string& device_id, Done<UserReport> done);
  void forget(const std::string& user, const std::string& device_id, Done<bool> done);

  /// A user's changes are made one at a time, because each holds copies of all the device's topics until it is
  /// answered. `veto` is asked when the change's turn comes, on the user's loop.
  void change_topics(const TopicChange& change, Veto veto, Done<DeviceTopics> done);

  /// Has the device's open stream go on under `token`.
  void renew(const DeviceKey& key, const Principal& token, Done<DeviceTopics> done);

  // These two also close the user's sockets in the rooms that they take away.
  void change_grants(const GrantChange& change, Done<TopicSet> done);
  void erase(const std::string& user, Done<Nothing> done);

  /// For a token that does not cover the topic. Gives a 403 unless a grant does.
  void check_grant(const Principal& token, const std::string& topic, Done<Nothing> done);

  /// With no `jti`, all the user's tokens and streams. It holds on this gateway even if it cannot be stored. Throws
  /// `Error`.
  void revoke(const std::string& user, const std::optional<std::string>& jti, Done<Revocation> done);

 private:
  void queue_change(Loop& home, const TopicChange& change, const Veto& veto, const Done<DeviceTopics>& done);

  /// Then answers with `value`.
  template <class T>
  void add_revocation(const Revocation& revocation, T value, Done<T> done) {
    revocations_.add({&revocation, 1});
    store_.keep_revocation(revocation, [value = std::move(value), done = std::move(done)](const Result<Nothing>& kept) {
      done(kept ? Result<T>(value) : kept.error());
    });
  }

  Loop& loop_;
  Store& store_;
  Revocations& revocations_;
  const PerLoop<Users>& all_;
  SerialQueues changes_;  ///< By user.
};

}  // namespace ramen
