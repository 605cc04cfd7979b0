#include <algorithm>
#include <iostream>

#include "core/delivery.hpp"
#include "gateway/app/commands/commands.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/base/random.hpp"
#include "gateway/config/load.hpp"
#include "gateway/net/url.hpp"
#include "gateway/services/triggers/plan.hpp"
#include "gateway/services/triggers/rule_file.hpp"
#include "protocol/json_text.hpp"
#include "protocol/json_writer.hpp"
#include "protocol/trigger_json.hpp"

namespace ramen::cli {
namespace {

/// A URL is shown without its user and password, and headers are not shown: they may be secrets.
void describe(OrderedJson& line, const Rule& rule, const Plan& plan) {
  line["outcome"] = rule.is_webhook ? "post" : "push";
  if (rule.url) {
    const std::string origin = Url::parse(rule.url->origin)->origin();
    line[rule.is_webhook ? "webhook" : "fetch"] = origin + plan.url.substr(rule.url->origin.size());
  }
  if (rule.is_webhook) return;
  if (!plan.users.empty()) line["users"] = plan.users;
  add_unless_empty(line, "topic", plan.topic);
  add_unless_empty(line, "device", plan.device);
  add_unless_empty(line, "app", plan.app);
  add_unless_empty(line, "type", plan.type);
  add_unless_empty(line, "dedup", plan.dedup_key);
  line["priority"] = name_of(rule.priority);
  constexpr std::chrono::seconds second{1};
  const bool is_whole = rule.ttl % second == Duration::zero();
  line["ttl"] =
      is_whole ? OrderedJson(rule.ttl / second) : OrderedJson(std::chrono::duration<double>(rule.ttl).count());
}

OrderedJson outcome_of(const Rule& rule, const std::string& event, const Limits& limits) {
  const auto no = [&rule](std::string_view outcome, std::string_view reason) {
    return OrderedJson{{"rule", rule.name}, {"outcome", outcome}, {"reason", reason}};
  };
  const EventFields fields = read_event_fields(event, rule.paths());
  if (const Condition* failed = rule.failed_condition(fields))
    return no("no_match", "where does not hold for " + failed->path);
  try {
    OrderedJson line{{"rule", rule.name}};
    describe(line, rule, make_plan(rule, fields, limits));
    return line;
  } catch (const Error& error) {
    return no("skip", error.message);
  }
}

}  // namespace

void dry_run(const DryRunArguments& arguments, const Settings& settings) {
  if (settings.triggers.empty())
    throw UsageError("a dry run needs --triggers, RAMEN_TRIGGERS or a --config that has it");
  const Rules rules = read_rules(settings);
  std::string event = read_json("EVENT", arguments.event);
  if (!event.starts_with("{\""))
    throw UsageError(R"(EVENT must be an object, such as {"topic":"events/trip","data":{}})");
  FieldPaths paths;
  paths.add("id");
  paths.add("topic");
  const EventFields given = read_event_fields(event, paths);
  if (!given.contains("id")) add_raw_member(event, "id", json_string(message_ids().next(time_now()).text()));
  const std::string topic = text_at(given, "topic");
  if (topic.empty() && arguments.rule.empty())
    throw UsageError(R"(give EVENT a "topic", as a string, or name a rule with --rule)");
  bool has_rule = false;
  for (const auto& rule : rules) {
    const bool listens = std::ranges::any_of(rule->on, [&topic](const auto& held) { return covers(held, topic); });
    if (arguments.rule.empty() ? !listens : rule->name != arguments.rule) continue;
    has_rule = true;
    std::cout << json_text(outcome_of(*rule, event, settings.limits)) << '\n';
  }
  if (has_rule) return;
  if (!arguments.rule.empty()) throw UsageError(fmt::format("no rule is named {}", excerpt(arguments.rule)));
  std::cerr << fmt::format("no rule is on the topic {}\n", excerpt(topic));
}

}  // namespace ramen::cli
