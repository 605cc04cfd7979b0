#pragma once

#include "gateway/app/worker.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/net/http_pool.hpp"
#include "gateway/triggers/pending_actions.hpp"
#include "gateway/triggers/precedence.hpp"
#include "gateway/triggers/pushes.hpp"

namespace ramen {

/// What all rules share. They all run on the first loop.
struct TriggerContext {
  /// From the clock, so that it also rises over a restart.
  std::uint64_t next_serial() {
    return last_serial = std::max(last_serial + 1, static_cast<std::uint64_t>(time_now().time_since_epoch().count()));
  }

  Worker& worker;
  HttpPool& http;
  RetryingPublisher& publisher;
  Pushes pushes{worker, publisher};
  Precedence precedence = {};
  PendingActions pending_actions = {};
  std::uint64_t last_serial = 0;
};

}  // namespace ramen
