#include <algorithm>
#include <iostream>

#include "core/delivery.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/base/random.hpp"
#include "gateway/cli/commands.hpp"
#include "gateway/config/load.hpp"
#include "gateway/net/url.hpp"
#include "gateway/triggers/plan.hpp"
#include "gateway/triggers/rule_file.hpp"
#include "protocol/json_text.hpp"
#include "protocol/trigger_json.hpp"

namespace ramen::cli {
namespace {

/// A URL is shown without its user and password, and headers are not shown: they may be secrets.
std::string describe(const Rule& rule, const Plan& plan) {
  std::string out;
  const auto add = [&out](std::string_view name, const std::string& text) {
    if (!text.empty()) out += fmt::format(R"(,"{}":{})", name, json_string(text));
  };
  if (rule.url) {
    const std::string origin = Url::parse(rule.url->origin)->origin();
    add(rule.is_webhook ? "webhook" : "fetch", origin + plan.url.substr(rule.url->origin.size()));
  }
  if (rule.is_webhook) return out;
  if (!plan.users.empty()) out += R"(,"users":)" + json_strings(plan.users);
  add("topic", plan.topic);
  add("device", plan.device);
  add("app", plan.app);
  add("type", plan.type);
  add("dedup", plan.dedup_key);
  add("priority", std::string(name_of(rule.priority)));
  return out + fmt::format(R"(,"ttl":{})", std::chrono::duration<double>(rule.ttl).count());
}

std::string outcome_of(const Rule& rule, const std::string& event, const Limits& limits) {
  const auto no = [](std::string_view outcome, std::string_view reason) {
    return fmt::format(R"("outcome":"{}","reason":{})", outcome, json_string(reason));
  };
  const EventFields fields = read_event_fields(event, rule.paths());
  if (const Condition* failed = rule.failed_condition(fields))
    return no("no_match", "where does not hold for " + failed->path);
  try {
    return fmt::format(R"("outcome":"{}"{})", rule.is_webhook ? "post" : "push",
                       describe(rule, make_plan(rule, fields, limits)));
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
  // An id of the sample's own comes later, and so wins.
  event.insert(1, fmt::format(R"("id":"{}",)", message_ids().next(time_now()).text()));

  FieldPaths paths;
  paths.add("topic");
  const std::string topic = text_at(read_event_fields(event, paths), "topic");
  if (topic.empty() && arguments.rule.empty())
    throw UsageError(R"(give EVENT a "topic", as a string, or name a rule with --rule)");
  bool has_rule = false;
  for (const auto& rule : rules) {
    const bool listens = std::ranges::any_of(rule->on, [&topic](const auto& held) { return covers(held, topic); });
    if (arguments.rule.empty() ? !listens : rule->name != arguments.rule) continue;
    has_rule = true;
    std::cout << fmt::format("{{\"rule\":{},{}}}\n", json_string(rule->name),
                             outcome_of(*rule, event, settings.limits));
  }
  if (has_rule) return;
  if (!arguments.rule.empty()) throw UsageError(fmt::format("no rule is named {}", excerpt(arguments.rule)));
  std::cerr << fmt::format("no rule is on the topic {}\n", excerpt(topic));
}

}  // namespace ramen::cli
