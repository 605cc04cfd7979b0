#pragma once

#include <functional>

#include "gateway/store/redis/context.hpp"

namespace ramen {

/// Tells the loop that holds a device's connection to look at its mailbox. A holder is a loop's id and then the
/// connection's serial number. A wake-up that is lost costs time, and never a message.
class Wakes {
 public:
  enum class Cause : char { messages = 'm', ownership = 'o' };

  struct Listener {
    std::function<void(std::uint64_t serial, Cause)> on_wake;
    std::function<void()> on_may_have_missed;
  };

  Wakes(RedisContext& context, Listener listener);

  /// Goes out with the others of this turn.
  void send(std::string_view holder, Cause cause);
  void flush();

  /// Tries again those that Redis did not take: their loop may have seen no failure, and so would not look.
  void tick();

  /// Sends this loop an empty wake-up through Redis, to check that wake-ups arrive.
  void send_echo(redis::OnReply done);
  Instant last_heard() const { return last_heard_; }

 private:
  void publish(const std::string& loop_id, const std::string& wakes);
  void receive(std::string_view wakes);

  RedisContext& context_;
  Listener listener_;
  TextMap<std::string> unsent_;  ///< By loop.
  TextMap<std::string> failed_;  ///< By loop.
  Instant last_heard_;
};

}  // namespace ramen
