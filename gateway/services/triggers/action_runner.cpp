#include "gateway/services/triggers/action_runner.hpp"

#include "protocol/token_key.hpp"

namespace ramen {

void ActionRunner::submit(Action action) {
  action.firing->rule->throttle > Duration::zero() ? throttle(std::move(action)) : begin(std::move(action));
}

void ActionRunner::throttle(Action action) {
  const auto [entry, is_free] = throttled_.try_emplace(action.recipient());
  auto& held = entry->second;
  if (is_free) {
    throttle_ends_.emplace(instant_now() + action.firing->rule->throttle, entry->first);
    begin(std::move(action));
  } else if (!held) {
    held = std::move(action);
  } else {
    if (held->firing->serial < action.firing->serial) std::swap(*held, action);
    stats_.count(Outcome::throttled);
    action.handled.finish();
  }
}

void ActionRunner::tick(Instant now) {
  while (!throttle_ends_.empty() && throttle_ends_.begin()->first <= now) {
    auto entry = throttled_.extract(throttle_ends_.extract(throttle_ends_.begin()).mapped());
    if (entry.mapped()) throttle(std::move(*entry.mapped()));
  }
  backend_.advance();
  last_pushes_.tick(now);
}

void ActionRunner::begin(Action action) {
  const Firing& firing = *action.firing;
  ++busy_;
  const auto pending = context_.pending_actions.add(*this, std::move(action));
  if (!firing.rule->url) return offer(pending, firing.data);

  backend_.call(
      pending->second.action, [this, pending] { return context_.pending_actions.has_successor(pending); },
      [this, pending, is_webhook = firing.rule->is_webhook](const std::optional<HttpAnswer>& answer) {
        if (!answer) return end(pending, std::nullopt);
        is_webhook ? end(pending, Outcome::posted) : on_fetched(pending, *answer);
      });
}

void ActionRunner::on_fetched(Pending pending, const HttpAnswer& answer) {
  if (answer.body.empty())
    return end(pending, context_.pending_actions.answer(pending) ? Outcome::empty : Outcome::superseded);
  const auto media_type = lower_case(trimmed(split(answer.content_type, ';').front()));
  const bool claims_json = media_type.ends_with("/json") || media_type.ends_with("+json");
  // A binary format's bytes can happen to be JSON, and must not be compacted.
  const bool is_binary = !claims_json && !media_type.empty() && !media_type.starts_with("text/");
  Payload payload = is_binary ? Payload{answer.body, false} : payload_from(answer.body, context_.settings.limits);
  if (payload.is_json || !claims_json) return offer(pending, std::make_shared<Payload>(std::move(payload)));
  stats_.warn(Outcome::failed, "the answer's Content-Type is JSON, but its body is not, or is nested too deep");
  end(pending, std::nullopt);
}

void ActionRunner::offer(Pending pending, std::shared_ptr<const Payload> payload) {
  const Firing& firing = *pending->second.action.firing;
  if (!context_.precedence.must_wait(firing.event_id, firing.rule->priority)) return push_if_changed(pending, payload);
  context_.precedence.wait(
      firing.event_id, firing.rule->priority,
      lifetime_.guard([this, pending, payload = std::move(payload)] { push_if_changed(pending, payload); }));
}

void ActionRunner::push_if_changed(Pending pending, const std::shared_ptr<const Payload>& payload) {
  const Action& action = pending->second.action;
  if (!context_.pending_actions.answer(pending)) return end(pending, Outcome::superseded);
  if (!action.firing->rule->only_changed) return push(pending, *payload, "");
  const std::string digest = sha256(payload->bytes);
  const auto decide = [this, pending, digest, payload](bool is_unchanged) {
    if (is_unchanged) return end(pending, Outcome::unchanged);
    context_.pending_actions.answer(pending) ? push(pending, *payload, digest) : end(pending, Outcome::superseded);
  };
  const auto is_unchanged = last_pushes_.is_unchanged(action, digest);
  is_unchanged ? decide(*is_unchanged) : last_pushes_.ask_mailbox(action, decide);
}

void ActionRunner::push(Pending pending, const Payload& payload, const std::string& digest) {
  const Action& action = pending->second.action;
  const auto types = context_.settings.types.get();
  const MessageType* type = find_type(types.get(), action.firing->plan.type);
  if (const auto misfit = type ? error_of([&] { DataCheck().check(*type, payload); }) : std::nullopt) {
    stats_.warn(Outcome::failed, misfit->message);
    return end(pending, std::nullopt);
  }
  const bool only_changed = action.firing->rule->only_changed;
  const auto on_sent = [this, pending, only_changed](RetryingPublisher::Ending ending) {
    const bool is_stored = ending == RetryingPublisher::Ending::accepted;
    if (only_changed) last_pushes_.on_sent(pending->second.action, is_stored);
    if (is_stored) return end(pending, Outcome::pushed);
    stats_.warn(Outcome::expired, "the ttl ended before the store took the push");
    end(pending, std::nullopt);
  };
  const Message& message = context_.pushes.add(action, payload, type, lifetime_.guard(on_sent));
  if (only_changed) last_pushes_.add(action, digest, message);
}

void ActionRunner::end(Pending pending, std::optional<Outcome> outcome) {
  if (outcome) stats_.count(*outcome);
  --busy_;
  context_.pending_actions.remove(pending).handled.finish();
}

}  // namespace ramen
