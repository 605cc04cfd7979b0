#include "protocol/answers.hpp"

#include "protocol/json_text.hpp"
#include "protocol/json_writer.hpp"

namespace ramen {

std::string error_answer(const Error& error) {
  return json_text({{"error", {{"code", error.code}, {"message", error.message}}}});
}

std::string status_answer(std::string_view status) {
  return json_text({{"status", status}});
}

std::string ack_answer(std::size_t pending) {
  return json_text({{"pending", pending}});
}

OrderedJson with_topics(OrderedJson object, const DeviceTopics& topics) {
  object["topics"] = topics.own.list();
  if (!topics.granted.topics.list().empty()) object["granted"] = topics.granted.topics.list();
  return object;
}

std::pair<std::string_view, OrderedJson> event_of(const Delivery& delivery) {
  if (delivery.new_topics) return {"topics", with_topics({}, delivery.new_topics->topics_apart())};
  if (delivery.withdrawn) return {"withdrawn", {{"message_id", delivery.withdrawn->text()}}};
  return {"gap", {{"reason", name_of(delivery.gap)}}};
}

std::string topics_answer(const DeviceTopics& topics) {
  return json_text(with_topics({}, topics));
}

std::string grants_answer(const TopicSet& topics) {
  return json_text({{"topics", topics.list()}});
}

std::string deleted_answer(bool was_there) {
  return json_text({{"deleted", was_there}});
}

std::string withdrawn_answer() {
  return json_text({{"withdrawn", true}});
}

std::string retained_answer(const Retained& page) {
  std::string answer = R"({"messages":[)";
  for (const auto& message : page.messages)
    answer.append(&message == page.messages.data() ? "" : ",").append(message->json());
  answer += "]}";
  if (page.has_more) add_raw_member(answer, "more", "true");
  if (page.gap != Gap::none) add_raw_member(answer, "gap", json_string(name_of(page.gap)));
  return answer;
}

std::string presence_answer(const PresencePage& page) {
  OrderedJson answer{{"count", page.count}, {"users", page.users}};
  if (page.has_more) answer["more"] = true;
  return json_text(answer);
}

std::string revoked_answer(const Revocation& revocation) {
  OrderedJson answer{{"revoked", true}};
  if (revocation.token == 0)
    answer["issued_before"] = std::chrono::ceil<std::chrono::seconds>(revocation.time).time_since_epoch().count();
  return json_text(answer);
}

std::string token_answer(Time expires_at) {
  return json_text({{"event", "token"},
                    {"expires_at", expires_at == never ? OrderedJson() : OrderedJson(unix_seconds(expires_at))}});
}

}  // namespace ramen
