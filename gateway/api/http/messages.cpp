#include "gateway/api/http/routes.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/base/random.hpp"
#include "protocol/answers.hpp"
#include "protocol/fate_json.hpp"
#include "protocol/fields.hpp"
#include "protocol/publish_request.hpp"

namespace ramen::routes {

namespace {

FateQuery read_recipient(const Exchange& exchange) {
  const auto user = exchange.request.parameter("user");
  if (user.has_value() == exchange.request.parameter("topic").has_value())
    throw invalid("recipient", "give exactly one of user= and topic=: the one that the message was published to");
  if (!user) return {.topic = exchange.topic()};
  check_name("user", *user, exchange.limits);
  return {.user = std::string(*user)};
}

FateQuery query_for_one(const Exchange& exchange) {
  FateQuery query = read_recipient(exchange);
  query.id = exchange.named_message();
  return query;
}

void send_retained(Exchange& exchange, Messages& messages, ReadTurns& turns, const std::string& topic) {
  if (exchange.request.parameter("before"))
    throw invalid("before", "a topic's messages come oldest first: give after=");
  const RetainedQuery query{topic, exchange.message_id("after", "a message's id"),
                            exchange.limit(Exchange::most_limit)};
  if (auto refusal = exchange.admission.account->refusal_of_more()) throw std::move(*refusal);
  turns.add<Retained>(exchange.admission.principal, std::bind_front(&Messages::read_retained, &messages, query),
                      exchange.answer_with<Retained>(200, retained_answer));
}

}  // namespace

void publish(Exchange& exchange, const Health& health, Publisher& publisher) {
  health.check_accepting();
  const Principal& principal = exchange.admission.principal;
  const auto client = principal.role == Principal::Role::client ? std::nullopt : exchange.request.parameter("as");
  if (client) {
    principal.require(Scope::users);
    check_name("as", *client, exchange.limits);
  }
  auto request = publisher.read(exchange.request.body, exchange.admission, std::string(client.value_or("")));
  const auto encode = [is_array = request.is_array](const auto& ids) { return publish_answer(ids, is_array); };
  publisher.publish(std::move(request.publications), exchange.answer_with<std::vector<MessageId>>(202, encode));
}

void forward(Exchange& exchange, const Health& health, Publisher& publisher) {
  health.check_accepting();
  const auto encode = [](const auto& ids) { return publish_answer(ids, true); };
  publisher.publish_forwarded(parse_forward_request(exchange.request.body, exchange.limits, time_now()),
                              exchange.answer_with<std::vector<MessageId>>(202, encode));
}

void message_recipients(Exchange& exchange, Messages& messages, TrafficStats& stats) {
  messages.find_recipients(
      exchange.named_message(),
      stats.counting(UserAction::lookup, exchange.answer_with<RecipientSearch>(200, recipients_answer)));
}

void message_fate(Exchange& exchange, Messages& messages, TrafficStats& stats) {
  messages.find(query_for_one(exchange),
                stats.counting(UserAction::lookup, exchange.answer_with<Fates>(200, fate_answer)));
}

void recent_messages(Exchange& exchange, Users& users, Messages& messages, ReadTurns& turns, TrafficStats& stats) {
  FateQuery query = read_recipient(exchange);
  if (!query.topic.empty()) {
    return exchange.admit_to(query.topic, users, [&messages, &turns, topic = query.topic](Exchange& admitted) {
      send_retained(admitted, messages, turns, topic);
    });
  }
  exchange.admission.principal.require_backend();
  query.before = exchange.message_id("before", "a message's id");
  query.limit = exchange.limit();
  messages.read_fates(query, stats.counting(UserAction::lookup, exchange.answer_with<Fates>(200, fates_answer)));
}

void withdraw(Exchange& exchange, Messages& messages, TrafficStats& stats) {
  const auto encode = [](Nothing) { return withdrawn_answer(); };
  messages.withdraw(query_for_one(exchange),
                    stats.counting(UserAction::withdraw, exchange.answer_with<Nothing>(200, encode)));
}

}  // namespace ramen::routes
