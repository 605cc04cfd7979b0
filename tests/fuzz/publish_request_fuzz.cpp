// Whatever is accepted means what nlohmann reads in it, keeps the limits, and is safe to put in an SSE event.

#include <set>

#include "core/topic.hpp"
#include "invariants.hpp"
#include "oracle.hpp"
#include "protocol/base64.hpp"
#include "protocol/publish_request.hpp"

namespace ramen::fuzz {
namespace {

constexpr Time now{std::chrono::days(20'000)};

Json field(const Json& object, const char* key) {
  return object.contains(key) ? object.at(key) : Json();
}

std::string text_field(const Json& object, const char* key) {
  const Json value = field(object, key);
  return value.is_null() ? "" : value.get<std::string>();
}

void check_alone(const Publication& publication) {
  const Message& message = *publication.message;
  require(publication.users.empty() != message.topic().empty(), "a message goes to users or else to a topic");
  require(message.topic() != root_topic && !is_reserved(message.topic()), "the topic is one for backends");
  require(message.expires_at >= now + min_ttl && message.expires_at <= now + limits.max_ttl,
          "the TTL is within its bounds");
  require(!message.has_fallback() || (message.fallback_after >= min_ttl && message.fallback_at() < message.expires_at),
          "a fallback is within the TTL");
  require(message.topic().empty() || !(message.once || message.has_fallback()), "once and fallbacks are for users");
  require(!message.retain || !message.topic().empty(), "retain is for topics");
  require(!message.is_volatile || !(message.retain || message.asks_for_ack()), "what is volatile needs no store");
  for (const auto name : {message.type(), message.dedup_key(), message.device(), message.app()}) {
    require(name.size() <= limits.name_bytes && is_utf8(name), "names are short and UTF-8");
  }
  require(is_utf8(message.json()), "what is sent is UTF-8");
  for (const char* line_end : {"\n", "\r", "\xC2\x85", "\u2028", "\u2029"}) {
    require(message.json().find(line_end) == std::string_view::npos, "what is sent is one line");
  }
}

void check_routing(const Publication& publication, const Json& written) {
  const Message& message = *publication.message;
  const Json user = field(written, "user");
  std::set<std::string> users;
  for (const Json& name : user.is_null() ? field(written, "users") : user) users.insert(name.get<std::string>());
  require(std::ranges::equal(users, publication.users), "each user is there once");
  const Json topic = field(written, "topic");
  require(message.topic() == (topic.is_null() ? "" : normal_topic(reference_topic(topic))), "the topic is as written");
  require(message.device() == text_field(written, "device") && message.app() == text_field(written, "app"),
          "device and app are as written");
  require(publication.idempotency_key == text_field(written, "idempotency_key"), "the idempotency key is as written");
  const Json dedup = field(written, "dedup");
  const std::string key = dedup == false ? "" : text_field(written, dedup == true ? "type" : "dedup");
  require(message.dedup_key() == key, "the dedup key is as written, or is the type");
  require(message.once == (field(written, "once") == true), "once is as written");
  require(message.retain == (field(written, "retain") == true), "retain is as written");
  require(message.is_volatile == (field(written, "volatile") == true), "volatile is as written");
  require(message.has_fallback() != field(written, "fallback_after").is_null(), "a fallback is as written");
}

void check_sent(const Message& message, const Json& written) {
  const Json sent = Json::parse(message.json());
  require(text_field(sent, "id") == message.id.text(), "the id is sent");
  require(field(sent, "type") == field(written, "type"), "the type is sent");
  require(text_field(sent, "topic") == message.topic(), "the topic is sent");
  require(sent.contains("ack") == (field(written, "receipt") == true || message.once || message.has_fallback()),
          "ack marks what asks for one");
  require(sent.contains("data") != sent.contains("data_base64"), "one payload is sent");
  require(field(sent, "data") == field(written, "data"), "the data is sent");
  const auto bytes = decode_base64(text_field(sent, "data_base64"));
  require(bytes && bytes == decode_base64(text_field(written, "data_base64")), "the bytes are sent");
  require(bytes->size() <= limits.payload_bytes, "the bytes are within the limit");
}

void check(std::string_view body) {
  const auto reference = reference_parse(body);
  IdSource ids(1);
  PublishRequest request;
  try {
    request = parse_publish_request(body, limits, ids, now);
  } catch (const Error& error) {
    require_fit_to_show(error);
    require(error.code != "invalid_json" || !reference || reference->is_discarded(), "JSON is not called bad JSON");
    return;
  }
  require(request.publications.size() <= limits.batch_messages, "an array is within the limit");
  for (const auto& publication : request.publications) check_alone(publication);
  if (!reference) return;
  require(!reference->is_discarded(), "only JSON is accepted");
  require(request.is_array == reference->is_array(), "an array is known as one");
  require(request.publications.size() == (request.is_array ? reference->size() : 1), "no message is lost");
  for (std::size_t i = 0; i < request.publications.size(); ++i) {
    const Json& written = request.is_array ? reference->at(i) : *reference;
    check_routing(request.publications[i], written);
    check_sent(*request.publications[i].message, written);
  }
}

}  // namespace
}  // namespace ramen::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  ramen::fuzz::check(ramen::fuzz::as_text(data, size));
  return 0;
}
