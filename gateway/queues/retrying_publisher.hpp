#pragma once

#include <list>

#include "gateway/app/worker.hpp"
#include "gateway/base/lifetime.hpp"

namespace ramen {

/// Publishes the gateway's own messages in order, a batch at a time, and tries again while the store refuses.
/// Where the store has room only for a higher priority, that goes ahead.
class RetryingPublisher {
 public:
  explicit RetryingPublisher(Worker& worker) : worker_(worker), retry_(worker.loop) {}

  /// Gets whether the store has the message; if not, it has expired.
  using Sent = std::function<void(bool is_stored)>;

  /// `sent` is never called from within this.
  void push(Publication publication, Sent sent);

 private:
  struct Item {
    Publication publication;
    Sent sent;
    bool is_live = true;
  };

  using Chosen = std::vector<std::list<Item>::iterator>;

  void send(Priority lowest);
  void finish(const Chosen& chosen);
  void retry_soon();

  Worker& worker_;
  std::list<Item> items_;
  bool is_busy_ = false;
  Timer retry_;
  Lifetime lifetime_;
};

}  // namespace ramen
