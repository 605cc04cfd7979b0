#pragma once

#include <deque>
#include <map>

#include "gateway/triggers/context.hpp"
#include "gateway/triggers/rule_stats.hpp"

namespace ramen {

/// One rule's calls: so many at a time, and each again while it fails in a way that may pass.
class BackendCalls {
 public:
  /// Gets a 2xx or 304 answer; or nothing, for an end that has been counted.
  using Answered = std::function<void(std::optional<HttpAnswer>)>;

  BackendCalls(TriggerContext& context, RuleStats& stats) : context_(context), stats_(stats) {}

  /// The rule as last loaded. It must be set before the first call.
  void set_rule(std::shared_ptr<const Rule> rule) { rule_ = std::move(rule); }

  /// `action` must last until `answered` is called. A retry is left out if it `is_superseded`.
  void call(const Action& action, std::function<bool()> is_superseded, Answered answered);
  void tick(Instant now);

 private:
  struct Job {
    const Action* action;
    std::function<bool()> is_superseded;
    Answered answered;
    unsigned failures = 0;
  };

  void start_jobs();
  void on_answer(Job job, HttpAnswer answer);

  TriggerContext& context_;
  RuleStats& stats_;
  std::shared_ptr<const Rule> rule_;
  std::deque<Job> ready_;
  std::multimap<Instant, Job> resting_;
  std::size_t running_ = 0;
  Instant paused_until_;  ///< As `Retry-After` asked.
  Lifetime lifetime_;
};

}  // namespace ramen
