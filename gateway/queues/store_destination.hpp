#pragma once

#include "gateway/queues/retrying_publisher.hpp"
#include "gateway/regions/publish.hpp"

namespace ramen {

/// This gateway's own store. It refuses nothing for good.
inline RetryingPublisher::Destination store_destination(Worker& worker) {
  using Verdict = RetryingPublisher::Verdict;
  const auto send = [&worker](std::vector<Publication> batch, std::function<void(Verdict)> done) {
    publish_and_replicate(worker, std::move(batch),
                          [done = std::move(done)](const Result<std::vector<MessageId>>& ids) {
                            if (ids) return done(Verdict::accepted);
                            done(ids.error().cause == Cause::store_full ? Verdict::no_room : Verdict::try_again);
                          });
  };
  return {send, std::chrono::milliseconds(250)};
}

}  // namespace ramen
