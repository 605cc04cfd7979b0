#include "gateway/api/http/routes.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/base/random.hpp"
#include "protocol/answers.hpp"
#include "protocol/fields.hpp"
#include "protocol/publish_request.hpp"

namespace ramen::routes {

void publish(Exchange& exchange, const Health& health, Publisher& publisher) {
  health.check_accepting();
  auto request = parse_publish_request(exchange.request.body, exchange.limits, message_ids(), time_now());
  const auto encode = [is_array = request.is_array](const auto& ids) { return publish_answer(ids, is_array); };
  publisher.publish(std::move(request.publications), exchange.answer_with<std::vector<MessageId>>(202, encode));
}

void forward(Exchange& exchange, const Health& health, Publisher& publisher) {
  health.check_accepting();
  const auto encode = [](const auto& ids) { return publish_answer(ids, true); };
  publisher.publish_forwarded(parse_forward_request(exchange.request.body, exchange.limits, time_now()),
                              exchange.answer_with<std::vector<MessageId>>(202, encode));
}

void ack(Exchange& exchange, Users& users) {
  const DeviceKey key = exchange.device_key();
  const auto text = exchange.request.parameter("seq");
  if (!text) throw invalid("seq", "seq is missing: give the last number that was handled, as in ?seq=3");
  users.ack({key, parse_seq("seq", *text), read_epoch(exchange.request).value_or("")},
            exchange.answer_with<std::size_t>(200, ack_answer));
}

void subscriptions(Exchange& exchange, Users& users) {
  TopicChange change{exchange.device_key(), TopicChange::Kind::read, {}, read_ephemeral(exchange.request)};
  if (exchange.request.method != "GET") {
    change.kind = exchange.request.method == "PUT" ? TopicChange::Kind::add : TopicChange::Kind::remove;
    const auto topic = exchange.request.parameter("topic");
    if (!topic) throw invalid("topic", "topic is missing: give one, as in ?topic=news");
    change.topic = *topic;
    check_topic(change.topic, exchange.limits);
    if (change.kind == TopicChange::Kind::add)
      check_may_subscribe(change.topic, exchange.admission.principal, exchange.limits);
  }
  const auto veto = [account = exchange.admission.account] { return account->refusal_of_more(); };
  users.change_topics(change, veto, exchange.answer_with<TopicSet>(200, topics_answer));
}

}  // namespace ramen::routes
