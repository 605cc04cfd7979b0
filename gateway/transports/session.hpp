#pragma once

#include <functional>
#include <memory>

#include "core/principal.hpp"
#include "gateway/app/worker.hpp"
#include "gateway/base/clock.hpp"
#include "protocol/ws_frames.hpp"

namespace ramen {

/// What a route has made of a device's request for a stream.
struct Admission {
  ConnectRequest request;
  Principal principal;
  std::shared_ptr<Account> account;
  Address address;
  std::optional<Error> refusal;  ///< A passing one, which the stream tells as a `bye`.
};

/// A device's connection, whatever the transport: the transport only encodes, writes and closes.
class Session {
 public:
  /// `opened` gets a refusal, or nothing once `take` may be called. It is not called after `close`.
  void open(Worker& worker, const Admission& admission, Receiver& receiver, Done<Nothing> opened);

  /// Passes what is due to `emit`, until that returns false. Returns whether there may be more.
  template <class Emit>
  bool take(Worker& worker, Emit&& emit) {
    if (!open_) return false;
    const Time now = time_now();
    while (const auto delivery = feed_->take(now)) {
      if (delivery->message) worker.stats.write_latency.record(now - delivery->message->published_at);
      if (!emit(*delivery)) return true;
    }
    return false;
  }

  void set_round_trip(Duration time) {
    if (open_) feed_->set_round_trip(time);
  }

  void close(Worker& worker, CloseReason reason);

 private:
  std::unique_ptr<Feed> feed_;
  bool open_ = false;
};

/// Room for the longest topic with every character escaped.
inline std::size_t max_command_bytes(const Limits& limits) {
  return std::max(64 * kib, 8 * limits.topic_tokens * limits.name_bytes);
}

/// Carries out what a device sends up its stream.
class Commands {
 public:
  explicit Commands(const Admission& admission)
      : key_(admission.request.key),
        principal_(admission.principal),
        account_(admission.account),
        address_(admission.address) {}

  /// Throws a 429 if the device sends too much.
  void check_rate(Worker& worker) const { worker.gateway.frame_throttle.check(principal_, key_.user, address_); }

  /// Gives the device's topics, or for an ack nothing. Throws `Error`.
  void execute(Worker& worker, const ws::Command& command, Done<std::optional<TopicSet>> done);

  /// The stream has ended, so a change that still waits for its turn is not made.
  void close() { is_wanted_.reset(); }

 private:
  DeviceKey key_;
  Principal principal_;
  std::shared_ptr<Account> account_;
  Address address_;
  std::shared_ptr<bool> is_wanted_;  ///< Made for the first change.
};

}  // namespace ramen
