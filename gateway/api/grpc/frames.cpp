#include "gateway/api/grpc/frames.hpp"

#include <limits>

#include "core/trail.hpp"
#include "gateway/rpc/parsing.hpp"
#include "protocol/fields.hpp"
#include "protocol/json_reader.hpp"
#include "protocol/json_writer.hpp"
#include "protocol/message_json.hpp"

namespace ramen::frames {

namespace {

void set_topics(auto& out, const DeviceTopics& topics) {
  out.mutable_topics()->Add(topics.own.list().begin(), topics.own.list().end());
  out.mutable_granted()->Add(topics.granted.topics.list().begin(), topics.granted.topics.list().end());
}

/// Nothing is guessed: bytes that happen to be JSON would lose their white space.
Payload payload_of(const v1::Publication& message, const Limits& limits) {
  if (!message.is_json()) {
    check_payload_size("data", message.data().size(), limits);
    return {message.data(), false};
  }
  try {
    return {compact_json(message.data(), limits)};
  } catch (const Error& error) {
    throw Error(error.status, error.code, "data has is_json, but {}", error.message);
  }
}

}  // namespace

std::string json_of(const v1::Publication& message, const Limits& limits) {
  OrderedJson fields{{"receipt", message.receipt()}};
  if (message.priority() != v1::PRIORITY_UNSPECIFIED) fields["priority"] = name_of(priority_of(message.priority()));
  add_unless_empty(fields, "topic", message.topic());
  add_unless_empty(fields, "device", message.device());
  add_unless_empty(fields, "app", message.app());
  add_unless_empty(fields, "type", message.type());
  add_unless_empty(fields, "dedup", message.dedup());
  add_unless_empty(fields, "idempotency_key", message.idempotency_key());
  for (const std::string& user : message.users()) fields["users"].push_back(user);
  if (message.ttl_seconds() > 0) fields["ttl"] = message.ttl_seconds();
  if (message.once()) fields["once"] = true;
  if (message.fallback_after_seconds() > 0) fields["fallback_after"] = message.fallback_after_seconds();
  if (message.has_retain()) fields["retain"] = message.retain();
  if (message.volatile_()) fields["volatile"] = true;
  return json_text(fields, payload_of(message, limits));
}

std::string opened() {
  v1::ServerFrame frame;
  frame.mutable_opened();
  return frame.SerializeAsString();
}

std::string hello(const Hello& hello) {
  v1::ServerFrame frame;
  v1::Hello& out = *frame.mutable_hello();
  out.set_epoch(hello.device.epoch);
  set_topics(out, hello.device.topics);
  out.set_heartbeat_ms(static_cast<std::uint32_t>(hello.heartbeat.count()));
  return frame.SerializeAsString();
}

std::string heartbeat() {
  v1::ServerFrame frame;
  frame.mutable_heartbeat();
  return frame.SerializeAsString();
}

std::string bye(const Bye& bye) {
  v1::ServerFrame frame;
  frame.mutable_bye()->set_reason(std::string(name_of(bye.reason)));
  frame.mutable_bye()->set_reconnect(bye.reconnect);
  frame.mutable_bye()->set_retry_ms(static_cast<std::uint32_t>(bye.retry.count()));
  return frame.SerializeAsString();
}

std::string error(const Error& error, std::uint64_t ref) {
  v1::ServerFrame frame;
  frame.mutable_error()->set_ref(ref);
  frame.mutable_error()->set_code(error.code);
  frame.mutable_error()->set_message(error.message);
  return frame.SerializeAsString();
}

std::string answer(const CommandAnswer& answer, std::uint64_t ref) {
  v1::ServerFrame frame;
  if (const auto* published = std::get_if<Published>(&answer)) {
    frame.mutable_published()->set_ref(ref);
    frame.mutable_published()->set_id(published->id.text());
  }
  if (const auto* topics = std::get_if<DeviceTopics>(&answer)) set_topics(*frame.mutable_topics(), *topics);
  if (const auto* renewed = std::get_if<Renewed>(&answer)) {
    const Time time = renewed->expires_at;
    frame.mutable_token()->set_expires_at(time == never ? 0 : static_cast<std::uint64_t>(unix_seconds(time)));
  }
  return frame.SerializeAsString();
}

std::string delivery(const Delivery& delivery, std::string_view own_mark, Time now) {
  if (delivery.new_topics) return answer(delivery.new_topics->topics_apart());
  v1::ServerFrame frame;
  if (delivery.withdrawn) {
    frame.mutable_withdrawn()->set_seq(delivery.seq);
    frame.mutable_withdrawn()->set_message_id(delivery.withdrawn->text());
    return frame.SerializeAsString();
  }
  if (!delivery.message) {
    frame.mutable_gap()->set_seq(delivery.seq);
    frame.mutable_gap()->set_reason(std::string(name_of(delivery.gap)));
    return frame.SerializeAsString();
  }
  const Message& message = *delivery.message;
  Payload payload = payload_in(message.json());
  v1::Message& out = *frame.mutable_message();
  out.set_seq(delivery.seq);
  out.set_id(message.id.text());
  out.set_type(std::string(message.type()));
  out.set_topic(std::string(message.topic()));
  out.set_data(std::move(payload.bytes));
  out.set_is_json(payload.is_json);
  out.set_ack(message.asks_for_ack());
  if (message.is_clients) out.set_from(sender_in(message.json()));
  out.set_volatile_(message.is_volatile);
  if (!own_mark.empty()) {
    v1::Routing& routing = *out.mutable_routing();
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(message.expires_at - now);
    routing.set_priority(static_cast<v1::Priority>(static_cast<int>(message.priority) + 1));
    routing.set_ttl_ms(static_cast<std::uint32_t>(
        std::clamp<std::int64_t>(left.count(), 0, std::numeric_limits<std::uint32_t>::max())));
    routing.set_has_default_ttl(message.has_default_ttl);
    routing.set_retain(message.retain);
    routing.set_dedup(std::string(message.dedup_key()));
    routing.set_trail(trail::extended(message.trail(), own_mark));
    routing.set_original(std::string(message.original()));
  }
  return frame.SerializeAsString();
}

DeviceCommand command_of(const v1::ClientFrame& frame, const Limits& limits) {
  using Kind = DeviceCommand::Kind;
  DeviceCommand command;
  command.replay = parse_replay(frame.replay());
  if (frame.has_ack()) {
    command.seq = parse_seq("ack", std::to_string(frame.ack()));
  } else if (frame.has_token()) {
    command.kind = Kind::token;
    command.token = frame.token();
  } else if (frame.has_publish()) {
    command.kind = Kind::publish;
    command.message = json_of(frame.publish().message(), limits);
  } else if (frame.has_subscribe() || frame.has_unsubscribe()) {
    command.kind = frame.has_subscribe() ? Kind::subscribe : Kind::unsubscribe;
    command.topic = normal_topic(frame.has_subscribe() ? frame.subscribe() : frame.unsubscribe());
    check_topic(command.topic, limits);
  } else {
    throw invalid("frame", "a frame after the first must be ack, subscribe, unsubscribe, token or publish");
  }
  return command;
}

}  // namespace ramen::frames
