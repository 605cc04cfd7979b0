#include "gateway/base/clock.hpp"
#include "gateway/base/random.hpp"
#include "gateway/regions/publish.hpp"
#include "gateway/routes/call.hpp"
#include "protocol/answers.hpp"
#include "protocol/fields.hpp"
#include "protocol/publish_request.hpp"

namespace ramen::routes {

void publish(Call& call) {
  call.worker.gateway.check_accepting();
  auto request = parse_publish_request(call.request.body, call.limits(), message_ids(), time_now());
  const auto encode = [is_array = request.is_array](const auto& ids) { return publish_answer(ids, is_array); };
  publish_and_replicate(call.worker, std::move(request.publications),
                        call.answer_with<std::vector<MessageId>>(202, encode));
}

/// What another region forwards is not replicated, so it cannot echo.
void forward(Call& call) {
  call.worker.gateway.check_accepting();
  const auto encode = [](const auto& ids) { return publish_answer(ids, true); };
  call.worker.store->publish(parse_forward_request(call.request.body, call.limits(), time_now()),
                             call.answer_with<std::vector<MessageId>>(202, encode));
}

void ack(Call& call) {
  const DeviceKey key = call.device_key();
  const auto text = call.request.parameter("seq");
  if (!text) throw invalid("seq", "seq is missing: give the last number that was handled, as in ?seq=3");
  call.worker.ask<std::size_t>(
      key.user,
      [key, seq = parse_seq("seq", *text)](Worker& owner, auto done) { owner.store->ack(key, seq, std::move(done)); },
      call.answer_with<std::size_t>(200, ack_answer));
}

void subscriptions(Call& call) {
  TopicChange change{call.device_key(), TopicChange::Kind::read, {}, call.is_ephemeral()};
  if (call.request.method != "GET") {
    change.kind = call.request.method == "PUT" ? TopicChange::Kind::add : TopicChange::Kind::remove;
    const auto topic = call.request.parameter("topic");
    if (!topic) throw invalid("topic", "topic is missing: give one, as in ?topic=news");
    change.topic = *topic;
    check_topic(change.topic, call.limits());
    if (change.kind == TopicChange::Kind::add) {
      check_subscription(change.topic, call.limits());
      call.principal.require_topic(change.topic);
    }
  }
  const auto refusal = [account = call.account] { return account->refusal_of_more(); };
  call.worker.change_topics(change, refusal, call.answer_with<TopicSet>(200, topics_answer));
}

}  // namespace ramen::routes
