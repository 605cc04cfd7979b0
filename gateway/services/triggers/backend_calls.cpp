#include "gateway/services/triggers/backend_calls.hpp"

#include <fmt/ranges.h>

#include "gateway/base/clock.hpp"
#include "gateway/net/url.hpp"
#include "protocol/token_key.hpp"
#include "protocol/trigger_json.hpp"

namespace ramen {
namespace {

/// For a value that is a whole header. Percent-encodes all but visible ASCII, and `%` itself.
std::string header_text(std::string_view text) {
  return percent_encode(text, R"(!"#$&'()*+,/:;<=>?@[\]^`{|})");
}

HttpCall make_call(const Action& action, const Rule& rule, const Plan& plan, const Settings& settings) {
  const Firing& firing = *action.firing;
  HttpCall call{plan.url, plan.headers};
  call.timeout = std::chrono::ceil<std::chrono::milliseconds>(rule.timeout);
  const auto add = [&call](std::string_view name, std::string_view value) {
    if (!value.empty()) call.headers.push_back(fmt::format("X-Ramen-{}: {}", name, header_text(value)));
  };
  add("Trigger", rule.name);
  add("Event", firing.event_id);
  if (!rule.is_webhook) {
    call.max_answer_bytes = settings.limits.payload_bytes;
    add("User", action.user());
    add("Device", action.device);
    add("App", action.app);
    add("Platform", action.context.platform);
    add("Version", action.context.version);
    add("Locale", action.context.locale);
    return call;
  }

  call.body = firing.event;
  call.headers.emplace_back("Content-Type: application/json");
  const std::string secret = rule.secret.empty() ? settings.webhook_secret.get() : rule.secret;
  if (secret.empty()) return call;
  const auto timestamp = std::to_string(time_now().time_since_epoch() / std::chrono::seconds(1));
  const std::string digest = hmac_sha256(secret, timestamp + '.' + firing.event);
  add("Timestamp", timestamp);
  add("Signature",
      fmt::format("sha256={:02x}", fmt::join(std::vector<unsigned char>(digest.begin(), digest.end()), "")));
  return call;
}

/// By the `latest` rule if that can make this call, so that a reload which mends a URL or a key saves the event.
HttpCall make_call(const Action& action, const Rule& latest, const Settings& settings) {
  const Firing& firing = *action.firing;
  if (&latest != firing.rule.get() && latest.url && latest.is_webhook == firing.rule->is_webhook) {
    try {
      const Plan plan = make_plan(latest, read_event_fields(firing.event, latest.paths()), settings.limits);
      return make_call(action, latest, plan, settings);
    } catch (const Error& error) {
      log::debug("trigger {} calls as it did before the reload: {}", excerpt(latest.name), error.message);
    }
  }
  return make_call(action, *firing.rule, firing.plan, settings);
}

}  // namespace

void BackendCalls::call(const Action& action, std::function<bool()> is_superseded, Answered answered) {
  jobs_.emplace(schedule_.add(action.firing->deadline, std::move(is_superseded)), Job{&action, std::move(answered)});
  advance();
}

void BackendCalls::advance() {
  using Kind = CallSchedule::Next::Kind;
  while (const auto next = schedule_.next(instant_now(), time_now())) {
    if (next->kind == Kind::start) {
      start(next->id);
      continue;
    }
    next->kind == Kind::superseded ? stats_.count(Outcome::superseded)
                                   : stats_.warn(Outcome::expired, "the ttl ended before a call succeeded");
    context_.loop.post(lifetime_.guard([this, id = next->id] { end(id, std::nullopt); }));
  }
}

void BackendCalls::start(CallId id) {
  const auto on_answered = [this, id, started = instant_now()](HttpAnswer answer) {
    ++stats_.calls;
    stats_.call_time += std::chrono::duration_cast<Duration>(instant_now() - started);
    on_answer(id, std::move(answer));
    advance();
  };
  context_.http.call(make_call(*jobs_.at(id).action, *rule_, context_.settings), lifetime_.guard(on_answered));
}

void BackendCalls::on_answer(CallId id, HttpAnswer answer) {
  const Firing& firing = *jobs_.at(id).action->firing;
  const bool will_retry = schedule_.on_answer(id, answer, instant_now());
  const bool lacks_payload = answer.too_large && !firing.rule->is_webhook;
  if ((answer.succeeded() && !lacks_payload) || answer.status == 304) return end(id, std::move(answer));
  const bool is_redirect = answer.status >= 300 && answer.status < 400;
  stats_.warn(will_retry ? Outcome::retried : Outcome::failed,
              answer.problem() + (is_redirect ? ", and redirects are not followed" : ""));
  will_retry ? context_.precedence.release(firing.event_id, *firing.rule) : end(id, std::nullopt);
}

void BackendCalls::end(CallId id, std::optional<HttpAnswer> answer) {
  jobs_.extract(id).mapped().answered(std::move(answer));
}

}  // namespace ramen
