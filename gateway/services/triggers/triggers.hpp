#pragma once

#include <map>

#include "core/triggers/rule_index.hpp"
#include "gateway/services/queue/leader_lease.hpp"
#include "gateway/services/triggers/rule_runner.hpp"

namespace ramen {

/// Runs the rules of `--triggers`. One queue subscribes to all their topics, and its events are passed on to the queues
/// of the rules that they match.
class Triggers final : Consumer::Handler {
 public:
  Triggers(const TriggerDependencies& dependencies, Rules rules);

  /// A rule that keeps its name keeps its queue and its counts. Logs once the new rules are in effect.
  void reload(Rules rules);
  void tick(Instant now);

  /// So many messages have expired in `queue`. Gives whether it is a rule's.
  bool on_expired(std::string_view queue, std::size_t count);

  /// Whether an event that is accepted from now on will meet the rules that were last set.
  bool is_settled() const;

  /// By the rule's name.
  const std::map<std::string, RuleRunner>& runners() const { return runners_; }

  /// Times that the shared queue was found to have dropped events.
  std::uint64_t overflows() const { return overflows_; }

  /// The name of the shared queue, which subscribes to all rules' topics.
  static std::string event_queue();

 private:
  void set_rules(Rules rules);
  void look_for_queue();

  bool has_room() const override { return unfinished_ < 1000; }
  void on_message(const Message& event, const Join& handled) override;
  void on_overflow(std::string_view cause) override;

  TriggerContext context_;
  LeaderLease lease_;
  RuleIndex index_;
  std::map<std::string, RuleRunner> runners_;
  Consumer consumer_;
  std::size_t unfinished_ = 0;
  std::uint64_t overflows_ = 0;
  bool is_reloading_ = false;
  bool has_seen_queue_ = false;
  Lifetime lifetime_;
};

}  // namespace ramen
