#include "gateway/services/triggers/triggers.hpp"

#include "core/event.hpp"
#include "core/internal_users.hpp"
#include "protocol/trigger_json.hpp"

namespace ramen {

Triggers::Triggers(const TriggerDependencies& dependencies, Rules rules)
    : context_{dependencies},
      lease_(context_.store, "triggers"),
      consumer_(context_.loop, context_.store, context_.settings.limits, event_queue(), *this) {
  set_rules(std::move(rules));
}

std::string Triggers::event_queue() {
  return queue_user("events");
}

void Triggers::reload(Rules rules) {
  set_rules(std::move(rules));
  is_reloading_ = true;
}

void Triggers::set_rules(Rules rules) {
  std::set<std::string> names;
  for (const auto& rule : rules) {
    names.insert(rule->name);
    const auto [runner, is_new] = runners_.try_emplace(rule->name, context_, rule);
    if (!is_new) runner->second.set_rule(rule);
    if (rule->is_webhook && rule->secret.empty() && context_.settings.webhook_secret.get().empty()) {
      log::warn("trigger {} has no secret and there is no --webhook-secret, so its webhook is not signed",
                excerpt(rule->name));
    }
  }
  std::erase_if(runners_, [&names](const auto& runner) { return !names.contains(runner.first); });
  index_ = RuleIndex(std::move(rules));
  consumer_.set_topics(index_.topics());
}

void Triggers::tick(Instant now) {
  lease_.tick(now);
  const bool is_leader = lease_.is_held(now);
  consumer_.tick(now, is_leader);
  context_.precedence.tick(now);
  for (auto& [name, runner] : runners_) runner.tick(now, is_leader);
  if (lease_.is_anothers() && !has_seen_queue_) look_for_queue();
  if (is_reloading_ && is_settled()) {
    is_reloading_ = false;
    log::info("reloaded the triggers: {} in all", runners_.size());
  }
}

/// The gateway that has the lease may only just have started too. Its queue is stored together with its topics.
void Triggers::look_for_queue() {
  context_.store.report(event_queue(), "", lifetime_.guard([this](const Result<UserReport>& report) {
    if (report && !report->devices.empty()) has_seen_queue_ = true;
  }));
}

bool Triggers::is_settled() const {
  return (consumer_.is_open() || (lease_.is_anothers() && has_seen_queue_)) &&
         std::ranges::all_of(runners_, [](const auto& runner) { return runner.second.has_started(); });
}

void Triggers::on_message(const Message& event, const Join& handled) {
  const auto rules = index_.match(event.topic(), read_event_fields(event.json(), index_.paths()));
  if (rules.empty()) return;
  ++unfinished_;
  handled.add();
  const Join join([this, handled](const auto&) {
    --unfinished_;
    handled.finish();
    consumer_.resume();
  });
  const bool opens_the_app = event.topic() == event_topics[static_cast<std::size_t>(EventKind::connected)];
  for (const Rule* rule : rules) {
    if (opens_the_app && !rule->is_webhook) context_.precedence.expect(event.id.text(), *rule);
    runners_.at(rule->name).enqueue(event.json(), event.id, event.published_at, event.trail(), join);
  }
  join.finish();
}

bool Triggers::on_expired(std::string_view queue, std::size_t count) {
  return std::ranges::any_of(runners_, [&](auto& runner) { return runner.second.on_expired(queue, count); });
}

void Triggers::on_overflow(std::string_view cause) {
  ++overflows_;
  log::error("events were dropped before the triggers could match them, here or upstream ({})", cause);
}

}  // namespace ramen
