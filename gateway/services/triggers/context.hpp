#pragma once

#include "gateway/net/http_pool.hpp"
#include "gateway/node/session_context.hpp"
#include "gateway/services/queue/store_destination.hpp"
#include "gateway/services/triggers/pending_actions.hpp"
#include "gateway/services/triggers/precedence.hpp"
#include "gateway/services/triggers/pushes.hpp"

namespace ramen {

/// What triggers use of the gateway. All but `sessions` is the first loop's.
struct TriggerDependencies {
  Loop& loop;
  const Settings& settings;
  const StoreBackend& store_backend;
  Store& store;
  Publisher& publisher;
  Users& users;
  const PerLoop<SessionContext>& sessions;
  HttpPool& http;
};

/// What all rules share.
struct TriggerContext : TriggerDependencies {
  /// From the clock, so that it also rises over a restart.
  std::uint64_t next_serial() {
    return last_serial = std::max(last_serial + 1, static_cast<std::uint64_t>(time_now().time_since_epoch().count()));
  }

  RetryingPublisher outbox{loop, store_destination(publisher)};
  Pushes pushes{loop, outbox};
  Precedence precedence = {};
  PendingActions pending_actions = {};
  std::uint64_t last_serial = 0;
};

}  // namespace ramen
