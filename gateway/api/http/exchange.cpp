#include "gateway/api/http/exchange.hpp"

namespace ramen {

std::string Exchange::topic() const {
  const auto topic = request.parameter("topic");
  if (!topic) throw invalid("topic", "topic is missing: give one, as in ?topic=news");
  check_topic(*topic, limits);
  return std::string(*topic);
}

std::optional<MessageId> Exchange::message_id(std::string_view field, std::string_view noun) const {
  const auto text = request.parameter(field);
  if (!text) return std::nullopt;
  if (const auto id = MessageId::parse(*text)) return id;
  throw invalid(field, "{} is {}; it must be {}", field, excerpt(*text), noun);
}

std::size_t Exchange::limit() const {
  constexpr std::size_t most = 1000;
  const auto text = request.parameter("limit").value_or("50");
  const std::size_t limit = parse_unsigned(text).value_or(0);
  if (limit == 0 || limit > most) throw invalid("limit", "limit is {}; it must be from 1 to {}", excerpt(text), most);
  return limit;
}

}  // namespace ramen
