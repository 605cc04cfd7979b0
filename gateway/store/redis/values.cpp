#include "gateway/store/redis/values.hpp"

#include <algorithm>

#include "gateway/store/format_1.hpp"

namespace ramen::redis_values {
namespace {

using redis::Reply;

void append_u32(std::string& out, std::size_t value) {
  for (unsigned shift = 0; shift < 32; shift += 8) out += static_cast<char>(value >> shift);
}

std::vector<std::string> type_and_trail(std::string_view label) {
  return format_1::decode_texts(label.substr(std::min(id_bytes, label.size())), 2);
}

Time time_in(Reply microseconds) {
  return Time(Duration(microseconds.integer()));
}

std::vector<MessageRecord> read_records(Reply list) {
  std::vector<MessageRecord> records;
  for (const Reply fields : list) {
    const auto label = fields[0].text();
    records.push_back({id_in(label), type_and_trail(label)[0], time_in(fields[1]), fields[2].integer() == 1,
                       static_cast<Fate>(fields[3].integer())});
  }
  return records;
}

/// Ends the facts and the body of a message with the default TTL. Older gateways stop reading before it.
constexpr std::string_view default_ttl_mark = "\x01";

std::string encode_facts(const Message& message, Priority lane, std::string_view dedup_key) {
  const auto ttl = std::chrono::ceil<std::chrono::milliseconds>(message.expires_at - message.published_at);
  const std::string label =
      message.id.text() + format_1::encode_texts({std::string(message.type()), std::string(message.trail())});
  std::string facts;
  facts.reserve(2 * label.size());
  append_u32(facts, static_cast<std::size_t>(std::max<std::int64_t>(ttl.count(), 1)));
  append_u32(facts, message.json().size());
  facts += static_cast<char>(static_cast<int>(lane) + 1);
  facts += static_cast<char>(message.receipt);
  for (const std::string_view text :
       {message.topic(), dedup_key, message.device(), message.app(), std::string_view(label)}) {
    append_u32(facts, text.size());
    facts += text;
  }
  if (message.has_default_ttl) facts += default_ttl_mark;
  return facts;
}

}  // namespace

std::string facts_of(const Message& message) {
  return encode_facts(message, message.priority, message.dedup_key());
}

std::string internal_facts_of(const Message& message) {
  return encode_facts(message, Priority::medium, "");
}

std::string body_of(const std::shared_ptr<Message>& message) {
  std::string body;
  body.reserve(2 * message->json().size());
  format_1::append_publication(body, {message, {}, {}});
  if (message->has_default_ttl) body += default_ttl_mark;
  return body;
}

std::shared_ptr<Message> message_in(std::string_view body) {
  auto message = format_1::take_publication(body).message;
  message->has_default_ttl = body.starts_with(default_ttl_mark);
  return message;
}

std::string encode_context(const DeviceContext& context) {
  return format_1::encode_texts({context.platform, context.version, context.locale, context.user_agent});
}

MessageId id_in(std::string_view text) {
  return MessageId::parse(text.substr(0, id_bytes)).value_or(MessageId());
}

DeviceContext read_context(Reply bytes) {
  const auto texts = format_1::decode_texts(bytes.text(), 4);
  return {texts[0], texts[1], texts[2], texts[3]};
}

TopicSet read_topics(Reply list) {
  TopicSet topics;
  for (const Reply topic : list) topics.add(topic.text());
  return topics;
}

Event read_receipt(const std::string& user, Reply note) {
  Event event;
  event.kind = static_cast<EventKind>(note[2].integer());
  event.user = user;
  if (!note[3].text().empty()) event.device = {std::string(note[3].text()), std::string(note[4].text())};
  event.message_id = id_in(note[5].text());
  const auto texts = type_and_trail(note[5].text());
  event.type = texts[0];
  event.trail = texts[1];
  return event;
}

Event read_presence(const std::string& user, Reply note) {
  Event event;
  event.kind = note[0].text() == "connected" ? EventKind::connected : EventKind::disconnected;
  event.user = user;
  event.device = {std::string(note[1].text()), std::string(note[2].text())};
  event.context = read_context(note[3]);
  event.reason = static_cast<CloseReason>(note[4].integer());
  return event;
}

UserReport::Device read_device(Reply fields) {
  UserReport::Device device;
  DeviceProfile& profile = device.profile;
  device.id = fields[0].text();
  profile.name = {std::string(fields[1].text()), std::string(fields[2].text())};
  profile.context = read_context(fields[3]);
  profile.topics = read_topics(fields[4]);
  profile.ephemeral = fields[5].integer() == 1;
  profile.last_seen = time_in(fields[7]);
  profile.last_ack = time_in(fields[8]);
  profile.round_trip = Duration(fields[9].integer());
  device.pending_count = fields[10].count();
  profile.undelivered = read_records(fields[11]);
  device.pending = read_records(fields[12]);
  return device;
}

std::string_view holder_in(Reply device_fields) {
  return device_fields[6].text();
}

}  // namespace ramen::redis_values
