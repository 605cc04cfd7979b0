#pragma once

#include <map>

#include "gateway/base/lifetime.hpp"
#include "gateway/services/triggers/action.hpp"
#include "gateway/services/triggers/call_schedule.hpp"
#include "gateway/services/triggers/context.hpp"
#include "gateway/services/triggers/rule_stats.hpp"

namespace ramen {

/// Makes one rule's calls to its backend, as its `CallSchedule` decides, and counts how they end.
class BackendCalls {
 public:
  /// Gets a 2xx or 304 answer; or nothing, for an end that has been counted.
  using Answered = std::function<void(std::optional<HttpAnswer>)>;

  BackendCalls(TriggerContext& context, RuleStats& stats) : context_(context), stats_(stats) {}

  /// The rule as last loaded. It must be set before the first call.
  void set_rule(std::shared_ptr<const Rule> rule) {
    schedule_.set_concurrency(rule->concurrency);
    rule_ = std::move(rule);
  }

  /// `action` must last until `answered` is called. A retry is left out if it `is_superseded`.
  void call(const Action& action, std::function<bool()> is_superseded, Answered answered);
  /// Starts or ends the calls whose time has come.
  void advance();

 private:
  using CallId = CallSchedule::CallId;

  struct Job {
    const Action* action;
    Answered answered;
  };

  void start(CallId id);
  void on_answer(CallId id, HttpAnswer answer);
  void end(CallId id, std::optional<HttpAnswer> answer);

  TriggerContext& context_;
  RuleStats& stats_;
  std::shared_ptr<const Rule> rule_;
  CallSchedule schedule_;
  std::map<CallId, Job> jobs_;
  Lifetime lifetime_;
};

}  // namespace ramen
