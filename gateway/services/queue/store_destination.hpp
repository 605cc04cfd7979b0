#pragma once

#include "gateway/node/publisher.hpp"
#include "gateway/services/queue/retrying_publisher.hpp"

namespace ramen {

/// This gateway's own store. It refuses nothing for good.
inline RetryingPublisher::Destination store_destination(Publisher& publisher) {
  using Verdict = RetryingPublisher::Verdict;
  const auto send = [&publisher](std::vector<Publication> batch, std::function<void(Verdict)> done) {
    publisher.publish(std::move(batch), [done = std::move(done)](const Result<std::vector<MessageId>>& ids) {
      if (ids) return done(Verdict::accepted);
      done(ids.error().cause == Cause::store_full ? Verdict::no_room : Verdict::try_again);
    });
  };
  return {send, std::chrono::milliseconds(250)};
}

}  // namespace ramen
