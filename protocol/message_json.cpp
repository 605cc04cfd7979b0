#include "protocol/message_json.hpp"

#include "core/text.hpp"
#include "protocol/base64.hpp"
#include "protocol/concatenate.hpp"
#include "protocol/json_reader.hpp"
#include "protocol/json_text.hpp"

namespace ramen {

Payload payload_from(std::string_view bytes, const Limits& limits) {
  // Most bytes that are not JSON show it at once, which spares an exception.
  const auto text = trimmed(bytes);
  if (!text.empty() && std::string_view("{[\"-0123456789tfn\xEF").find(text.front()) != text.npos) {
    try {
      return {compact_json(bytes, limits)};
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): then they are only bytes.
    }
  }
  return {std::string(bytes), false};
}

/// The payload comes last, and a quote inside an earlier string is escaped.
Payload payload_in(std::string_view message_json) {
  const auto field = message_json.substr(message_json.find(R"(,"data)"));
  auto value = field.substr(field.find(':') + 1);
  value.remove_suffix(1);
  if (field.starts_with(R"(,"data":)")) return {std::string(value)};
  return {decode_base64(value.substr(1, value.size() - 2)).value_or(""), false};
}

std::string sender_in(std::string_view message_json) {
  constexpr std::string_view name = R"(,"from":)";
  const auto fields = message_json.substr(0, message_json.find(R"(,"data)"));
  const auto start = fields.find(name);
  return start == fields.npos ? "" : unquoted(fields.substr(start + name.size())).value_or("");
}

void check_payload_size(std::string_view field, std::size_t bytes, const Limits& limits) {
  if (bytes <= limits.payload_bytes) return;
  throw Error(Status::too_large, "payload_too_large",
              "the payload in {} is {} bytes; the most is {} (--max-payload-bytes)", field, bytes,
              limits.payload_bytes);
}

/// By hand, like `publish_answer`: nlohmann_json costs about a sixth of the rate of arrays (docs/performance.md).
std::shared_ptr<Message> make_message(const MessageDraft& draft, MessageId id, Time now) {
  std::string json;
  json.reserve(96 + draft.type.size() + draft.topic.size() + draft.payload.bytes.size());
  json += R"({"id":")";
  id.append_to(json);
  json += '"';
  if (!draft.type.empty()) json.append(R"(,"type":)").append(json_string(draft.type));
  if (!draft.topic.empty()) json.append(R"(,"topic":)").append(json_string(draft.topic));
  if (draft.receipt || draft.once || draft.fallback_after != Duration()) json += R"(,"ack":true)";
  if (draft.is_volatile) json += R"(,"volatile":true)";
  // `sender_in` needs it just before the payload.
  if (!draft.from.empty()) json.append(R"(,"from":)").append(json_string(draft.from));
  if (draft.payload.is_json) {
    concatenate(json, R"(,"data":)", draft.payload.bytes, "}");
  } else {
    concatenate(json, R"(,"data_base64":")", encode_base64(draft.payload.bytes), "\"}");
  }

  auto message = std::make_shared<Message>(MessageTexts{json, draft.type, draft.topic, draft.dedup_key, draft.device,
                                                        draft.app, draft.trail, draft.original});
  message->id = id;
  message->published_at = now;
  message->expires_at = now + draft.ttl;
  message->priority = draft.priority;
  message->receipt = draft.receipt;
  message->has_default_ttl = draft.has_default_ttl;
  message->once = draft.once;
  message->retain = draft.retain;
  message->is_clients = !draft.from.empty();
  message->is_volatile = draft.is_volatile;
  message->fallback_after = draft.fallback_after;
  return message;
}

MessageDraft draft_of(const Message& message, Time now) {
  return {payload_in(message.json()),
          std::string(message.type()),
          std::string(message.topic()),
          std::string(message.dedup_key()),
          std::string(message.device()),
          std::string(message.app()),
          std::string(message.trail()),
          std::string(message.original()),
          message.priority,
          message.expires_at - now,
          message.receipt,
          message.has_default_ttl,
          message.once,
          message.fallback_after,
          message.retain,
          message.is_volatile,
          sender_in(message.json())};
}

}  // namespace ramen
