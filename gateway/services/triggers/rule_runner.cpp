#include "gateway/services/triggers/rule_runner.hpp"

#include "core/internal_users.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/base/random.hpp"
#include "protocol/token_key.hpp"
#include "protocol/trigger_json.hpp"

namespace ramen {
namespace {

std::string queue_of(const Rule& rule) {
  return queue_user("rule:" + rule.name);
}

/// A dedup key holds across rules. Events that are pushed as they are, with no key, do not stand in for each other.
std::string subject_of(const Rule& rule, const Plan& plan) {
  if (rule.is_webhook) return "";
  if (!plan.dedup_key.empty()) return 'k' + plan.dedup_key;
  if (!rule.url && !rule.only_changed) return "";
  std::string call = joined_key({rule.name, plan.url});
  for (const auto& header : plan.headers) call += joined_key({header});
  return 'c' + sha256(call);
}

/// Whether the rule acts for each device apart.
bool looks_up_devices(const Firing& firing) {
  const Rule& rule = *firing.rule;
  return !rule.is_webhook && !firing.plan.users.empty() && (rule.url || rule.only_changed);
}

}  // namespace

RuleRunner::RuleRunner(TriggerContext& context, std::shared_ptr<const Rule> rule)
    : context_(context),
      stats_(rule->name),
      actions_(context, stats_),
      consumer_(context.loop, context.store, context.settings.limits, queue_of(*rule), *this) {
  set_rule(std::move(rule));
}

void RuleRunner::set_rule(std::shared_ptr<const Rule> rule) {
  const auto stream_of = [](const Rule& each) { return std::tie(each.stream, each.stream_group, each.stream_redis); };
  if (!rule_ || rule_->every != rule->every) next_poll_ = instant_now() + rule->every;
  if (rule->stream.empty()) {
    stream_reader_.reset();
  } else if (!rule_ || stream_of(*rule_) != stream_of(*rule)) {
    stream_reader_ = std::make_unique<StreamReader>(context_.loop, context_.settings, context_.store_backend, rule,
                                                    std::bind_front(&RuleRunner::on_stream_entry, this));
  }
  rule_ = std::move(rule);
  paths_ = rule_->paths();
  actions_.set_rule(rule_);
}

void RuleRunner::tick(Instant now, bool is_leader) {
  consumer_.tick(now, is_leader);
  actions_.tick(now);
  if (stream_reader_) stream_reader_->tick(now, is_leader && has_room());
  for (const auto& retry : std::exchange(failed_lookups_, {})) retry();
  if (rule_->every > Duration::zero() && now >= next_poll_) {
    next_poll_ = std::max(next_poll_ + rule_->every, now);
    start_polls();
  }
}

bool RuleRunner::has_room() const {
  constexpr std::size_t most_under_way = 1000;
  return actions_.busy() + lookups_ < most_under_way;
}

void RuleRunner::enqueue(std::string_view event, MessageId event_id, Time time, std::string_view trail,
                         const Join& handled) {
  stats_.count(Outcome::matched);
  auto longer_trail = trail_through(*rule_, trail);
  if (!longer_trail) {
    stats_.warn(Outcome::looped, "the event was caused by this rule, or by too long a chain of rules");
    return;
  }
  const Time now = time_now();
  MessageDraft draft;
  draft.payload = {std::string(event)};
  draft.trail = std::move(*longer_trail);
  draft.ttl = time + rule_->lifetime() - now;
  draft.has_default_ttl = false;
  // Only for room in the store. A low rule's event, kept out, would hold up the queue that all rules share.
  draft.priority = std::min(rule_->priority, Priority::medium);
  // The serial is given here, because the rules take from their queues in no common order.
  draft.type = std::to_string(context_.next_serial());
  auto count_loss = lifetime_.guard([this] { stats_.warn(Outcome::expired, "the event was older than the ttl"); });
  handled.add();
  context_.outbox.push({make_message(draft, event_id.derived(rule_->name), now), {queue_of(*rule_)}, {}},
                       [count_loss, handled](RetryingPublisher::Ending ending) mutable {
                         if (ending != RetryingPublisher::Ending::accepted) count_loss();
                         handled.finish();
                       });
}

void RuleRunner::on_stream_entry(const StreamReader::Entry& entry, const Join& handled) {
  try {
    const std::string event = stream_event(entry.id, entry.fields, context_.settings.limits);
    check_payload_size("the stream's entry", event.size(), context_.settings.limits);
    if (!rule_->failed_condition(read_event_fields(event, paths_)))
      enqueue(event, entry.event_id, entry.time, "", handled);
  } catch (const Error& error) {
    stats_.warn(Outcome::skipped, fmt::format("entry {}: {}", entry.id, error.message));
  }
}

void RuleRunner::on_message(const Message& message, const Join& handled) {
  fire({rule_, payload_in(message.json()).bytes, message.id, std::string(message.trail()), message.expires_at,
        parse_unsigned(message.type()).value_or(0)},
       handled);
}

void RuleRunner::on_overflow(std::string_view cause) {
  stats_.warn(Outcome::overflowed, fmt::format("its queue has dropped the oldest events ({})", cause));
}

bool RuleRunner::on_expired(std::string_view queue, std::size_t count) {
  if (queue != queue_of(*rule_)) return false;
  stats_.warn(Outcome::expired, fmt::format("the ttl of {} of its events ended while they waited in its queue", count),
              count);
  return true;
}

void RuleRunner::start_polls() {
  using Devices = std::vector<std::string>;
  const auto list = [](SessionContext& sessions, Devices& devices) {
    for (const auto& [session, presence] : sessions.presences()) devices.push_back(presence);
  };
  context_.sessions.gather<Devices>(context_.loop, list, lifetime_.guard([this](const Devices& devices) {
    for (const auto& device : devices) {
      if (polled_.insert(device).second) due_polls_.push_back(device);
    }
    run_polls();
  }));
}

void RuleRunner::run_polls() {
  for (int count = 0; !due_polls_.empty() && has_room(); ++count) {
    if (count == 1000) return context_.loop.post(lifetime_.guard([this] { run_polls(); }));
    const std::string device = std::move(due_polls_.front());
    due_polls_.pop_front();
    const Time now = time_now();
    const MessageId id = message_ids().next(now);
    std::string event = poll_event(id, device);
    if (rule_->every == Duration::zero() || rule_->failed_condition(read_event_fields(event, paths_))) {
      polled_.erase(device);
      continue;
    }
    stats_.count(Outcome::matched);
    const Join handled([this, device](const auto&) {
      polled_.erase(device);
      if (!due_polls_.empty()) context_.loop.post(lifetime_.guard([this] { run_polls(); }));
    });
    fire({rule_, std::move(event), id, *trail_through(*rule_, ""), now + rule_->lifetime(), context_.next_serial()},
         handled);
    handled.finish();
  }
}

void RuleRunner::fire(Firing unplanned, const Join& handled) {
  const auto firing = std::make_shared<Firing>(std::move(unplanned));
  const Rule& rule = *firing->rule;
  ++unfinished_;
  handled.add();
  const Join join([this, firing, handled](const auto&) {
    --unfinished_;
    context_.precedence.release(firing->event_id, *firing->rule);
    handled.finish();
    consumer_.resume();
  });
  try {
    const EventFields fields = read_event_fields(firing->event, paths_);
    firing->event_id = text_at(fields, "id");
    firing->plan = make_plan(rule, fields, context_.settings.limits);
  } catch (const Error& error) {
    stats_.warn(Outcome::skipped, fmt::format("event {}: {}", firing->event_id, error.message));
    return join.finish();
  }

  firing->subject = subject_of(rule, firing->plan);
  if (!rule.url) firing->data = std::make_shared<Payload>(payload_in(firing->event));

  const auto& users = firing->plan.users;
  if (looks_up_devices(*firing)) {
    for (const auto& user : users) {
      join.add();
      ++lookups_;
      look_up(firing, user, join);
    }
  } else if (!users.empty() && (rule.throttle > Duration::zero() || !firing->plan.dedup_key.empty())) {
    for (const auto& user : users) submit(firing, {user}, nullptr, join);
  } else {
    submit(firing, users, nullptr, join);
  }
  join.finish();
}

void RuleRunner::submit(const std::shared_ptr<const Firing>& firing, std::vector<std::string> users,
                        const DeviceProfile* device, const Join& join) {
  join.add();
  actions_.submit({firing, std::move(users), device ? device->name.device : firing->plan.device,
                   device ? device->name.app : firing->plan.app, device ? device->context : DeviceContext(), join,
                   !device && looks_up_devices(*firing)});
}

/// A user with no device yet gets one message, which waits for the first.
void RuleRunner::look_up(const std::shared_ptr<const Firing>& firing, const std::string& user, const Join& join) {
  const auto on_report = [this, firing, user, join](const Result<UserReport>& report) {
    if (!report && time_now() < firing->deadline) {
      return failed_lookups_.push_back([this, firing, user, join] { look_up(firing, user, join); });
    }
    --lookups_;
    if (report) {
      const Plan& plan = firing->plan;
      bool has_device = false;
      for (const auto& device : report->devices) {
        if (!device.profile.name.matches(plan.device, plan.app)) continue;
        has_device = true;
        submit(firing, {user}, &device.profile, join);
      }
      if (!has_device) submit(firing, {user}, nullptr, join);
    } else {
      stats_.warn(Outcome::expired, report.error().message);
    }
    join.finish();
    consumer_.resume();
  };
  context_.users.report(user, "", lifetime_.guard(on_report));
}

}  // namespace ramen
