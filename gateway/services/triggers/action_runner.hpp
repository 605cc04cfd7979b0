#pragma once

#include "gateway/services/triggers/backend_calls.hpp"
#include "gateway/services/triggers/last_pushes.hpp"
#include "gateway/services/triggers/pending_actions.hpp"
#include "protocol/message_json.hpp"

namespace ramen {

/// Carries out one rule's actions: it throttles, calls, leaves out what is stale or unchanged, and pushes.
class ActionRunner {
 public:
  ActionRunner(TriggerContext& context, RuleStats& stats)
      : context_(context), stats_(stats), backend_(context, stats), last_pushes_(context.users) {}
  ~ActionRunner() { context_.pending_actions.remove_all(*this); }

  void set_rule(std::shared_ptr<const Rule> rule) { backend_.set_rule(std::move(rule)); }
  void submit(Action action);
  void tick(Instant now);

  /// Actions under way, other than those that the throttle holds.
  std::size_t busy() const { return busy_; }

 private:
  using Pending = PendingActions::Handle;

  void throttle(Action action);
  void begin(Action action);
  void on_fetched(Pending pending, const HttpAnswer& answer);
  void offer(Pending pending, std::shared_ptr<const Payload> payload);
  void push_if_changed(Pending pending, const std::shared_ptr<const Payload>& payload);
  void push(Pending pending, const Payload& payload, const std::string& digest);
  void end(Pending pending, std::optional<Outcome> outcome);

  TriggerContext& context_;
  RuleStats& stats_;
  BackendCalls backend_;
  LastPushes last_pushes_;
  TextMap<std::optional<Action>> throttled_;  ///< The recipients that must wait, each with its last action.
  std::multimap<Instant, std::string> throttle_ends_;
  std::size_t busy_ = 0;
  Lifetime lifetime_;
};

}  // namespace ramen
