// What a device asks for itself, or a backend in its name.

#include "gateway/api/http/routes.hpp"
#include "protocol/answers.hpp"
#include "protocol/fields.hpp"

namespace ramen::routes {

void ack(Exchange& exchange, Users& users) {
  const DeviceKey key = exchange.device_key();
  const auto text = exchange.request.parameter("seq");
  if (!text) throw invalid("seq", "seq is missing: give the last number that was handled, as in ?seq=3");
  users.ack({key, parse_seq("seq", *text), read_epoch(exchange.request).value_or("")},
            exchange.answer_with<std::size_t>(200, ack_answer));
}

void subscriptions(Exchange& exchange, Users& users, const Presence& presence) {
  const Principal& principal = exchange.admission.principal;
  TopicChange change{exchange.device_key(), TopicChange::Kind::read, {}, read_ephemeral(exchange.request)};
  if (exchange.request.method != "GET") {
    change.kind = exchange.request.method == "PUT" ? TopicChange::Kind::add : TopicChange::Kind::remove;
    change.topic = exchange.topic();
    change.is_device_assumed = principal.role != Principal::Role::client && !exchange.request.parameter("device");
  }
  if (change.kind == TopicChange::Kind::add) {
    check_subscription(change.topic, exchange.limits);
    presence.check_heard(change.topic);
    change.principal.topics = principal.topics;
    change.replay = parse_replay(exchange.request.parameter("replay").value_or(""));
  }
  const auto veto = [account = exchange.admission.account] { return account->refusal_of_more(); };
  users.change_topics(change, veto, exchange.answer_with<DeviceTopics>(200, topics_answer));
}

void renew_token(Exchange& exchange, SessionContext& sessions, TrafficStats& stats) {
  exchange.admission.principal.require_token();
  sessions.renew(exchange.device_key(), exchange.admission,
                 stats.counting(UserAction::renew, exchange.answer_with<Time>(200, token_answer)));
}

void sign_out(Exchange& exchange, Users& users, TrafficStats& stats) {
  const DeviceKey key = exchange.device_key();
  users.forget(key.user, key.id(),
               stats.counting(UserAction::sign_out, exchange.answer_with<bool>(200, deleted_answer)));
}

}  // namespace ramen::routes
