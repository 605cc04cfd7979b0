#pragma once

#include <set>

#include "gateway/base/join.hpp"
#include "gateway/services/queue/consumer.hpp"
#include "gateway/services/triggers/action_runner.hpp"
#include "gateway/services/triggers/stream_reader.hpp"

namespace ramen {

/// Runs one rule: it takes the rule's events and finds their recipients. Each rule has a queue of its own in the store,
/// so one whose backend is dead holds up no other.
class RuleRunner final : Consumer::Handler {
 public:
  RuleRunner(TriggerContext& context, std::shared_ptr<const Rule> rule);

  /// A new version of the rule, for the events that it has yet to take and the calls that it has yet to make.
  void set_rule(std::shared_ptr<const Rule> rule);

  /// Puts an event that has matched in the rule's queue. It adds a step to `handled` until it is safe there.
  void enqueue(std::string_view event, MessageId event_id, Time time, std::string_view trail, const Join& handled);
  void tick(Instant now, bool is_leader);

  /// So many messages have expired in `queue`. Gives whether it is this rule's.
  bool on_expired(std::string_view queue, std::size_t count);

  bool has_started() const { return !stream_reader_ || stream_reader_->has_started(); }
  const RuleStats& stats() const { return stats_; }
  std::size_t unfinished() const { return unfinished_; }

 private:
  bool has_room() const override;
  void on_message(const Message& message, const Join& handled) override;
  void on_overflow(std::string_view cause) override;

  void on_stream_entry(const StreamReader::Entry& entry, const Join& handled);
  void start_polls();
  void run_polls();
  void fire(Firing firing, const Join& handled);
  void submit(const std::shared_ptr<const Firing>& firing, std::vector<std::string> users, const DeviceProfile* device,
              const Join& join);
  void look_up(const std::shared_ptr<const Firing>& firing, const std::string& user, const Join& join);

  TriggerContext& context_;
  std::shared_ptr<const Rule> rule_;
  FieldPaths paths_;
  RuleStats stats_;
  ActionRunner actions_;
  Consumer consumer_;
  std::unique_ptr<StreamReader> stream_reader_;
  std::size_t unfinished_ = 0;
  std::size_t lookups_ = 0;
  std::vector<std::function<void()>> failed_lookups_;

  // For `every`. A device is known by its presence data.
  Instant next_poll_;
  std::set<std::string> polled_;  ///< Until its turn is finished, so that a slow backend is not asked twice.
  std::deque<std::string> due_polls_;
  Lifetime lifetime_;
};

}  // namespace ramen
