#pragma once

#include <map>

#include "gateway/services/queue/retrying_publisher.hpp"
#include "gateway/services/triggers/action.hpp"
#include "protocol/message_types.hpp"

namespace ramen {

/// Gathers all rules' pushes for a turn of the loop, and publishes them in the order of their events. Those that differ
/// only in their users are one message, so an event's data is not copied for each user that it names.
class Pushes {
 public:
  Pushes(Loop& loop, RetryingPublisher& publisher) : loop_(loop), publisher_(publisher) {}

  /// Gives the message, which is good for this turn.
  const Message& add(const Action& action, const Payload& payload, const MessageType* type,
                     RetryingPublisher::Sent sent);

 private:
  struct Gathered {
    Publication publication;
    std::vector<RetryingPublisher::Sent> waiting;
  };

  void flush();

  Loop& loop_;
  RetryingPublisher& publisher_;
  /// By serial, id, device and app.
  std::map<std::tuple<std::uint64_t, MessageId, std::string, std::string>, Gathered> gathered_;
  Lifetime lifetime_;
};

}  // namespace ramen
