#include "gateway/api/http/exchange.hpp"

namespace ramen {

MessageId Exchange::named_message() const {
  if (const auto id = MessageId::parse(arguments.back())) return *id;
  throw Error(Status::not_found, "unknown_message", "{} is not a message's id, which is a UUID",
              excerpt(arguments.back()));
}

std::string Exchange::topic() const {
  const auto topic = request.parameter("topic");
  if (!topic) throw invalid("topic", "topic is missing: give one, as in ?topic=news");
  std::string normal = normal_topic(std::string(*topic));
  check_topic(normal, limits);
  return normal;
}

std::optional<MessageId> Exchange::message_id(std::string_view field, std::string_view noun) const {
  const auto text = request.parameter(field);
  if (!text) return std::nullopt;
  if (const auto id = MessageId::parse(*text)) return id;
  throw invalid(field, "{} is {}; it must be {}", field, excerpt(*text), noun);
}

std::size_t Exchange::limit(std::size_t usual) const {
  const auto text = request.parameter("limit");
  if (!text) return usual;
  const std::size_t limit = parse_unsigned(*text).value_or(0);
  if (limit == 0 || limit > most_limit)
    throw invalid("limit", "limit is {}; it must be from 1 to {}", excerpt(*text), most_limit);
  return limit;
}

void Exchange::admit_to(const std::string& topic, Users& users, std::function<void(Exchange&)> serve) {
  if (admission.principal.may_read(topic)) return serve(*this);
  const auto kept = std::make_shared<Exchange>(std::move(*this));
  users.check_grant(kept->admission.principal, topic, [kept, serve = std::move(serve)](const Result<Nothing>& granted) {
    if (const auto error = granted ? error_of([&] { serve(*kept); }) : granted.error()) kept->responder.fail(*error);
  });
}

}  // namespace ramen
