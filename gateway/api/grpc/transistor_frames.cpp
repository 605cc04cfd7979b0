#include "gateway/api/grpc/transistor_frames.hpp"

#include <fmt/format.h>
#include <google/protobuf/util/time_util.h>

#include "core/error.hpp"
#include "core/text.hpp"
#include "core/topic.hpp"

namespace ramen::transistor_frames {
namespace {

namespace schema = transistor::v1;

std::string topic_of(const schema::Topic& topic, const Limits& limits) {
  for (const auto& token : topic.tokens()) check_token("topic", token, limits);
  return topic.tokens().empty() ? std::string(root_topic)
                                : normal_topic(fmt::format("{}", fmt::join(topic.tokens(), "/")));
}

}  // namespace

MessageDraft draft_of(const schema::PublishRequest& request, const Limits& limits) {
  if (!request.has_msg()) throw invalid("msg", "msg is missing");
  const schema::Message& message = request.msg();
  MessageDraft draft;
  draft.topic = topic_of(message.topic(), limits);
  if (!message.topic().tokens().empty()) check_publish_topic(draft.topic, limits);
  draft.original = message.SerializeAsString();
  const std::string& bytes = message.data().value();
  check_payload_size("data", bytes.size(), limits);
  // A mailbox's limit counts the payload, and not these.
  constexpr std::size_t most_other_bytes = 8 * kib;
  if (const std::size_t others = draft.original.size() - bytes.size(); others > most_other_bytes) {
    throw Error(Status::too_large, "payload_too_large", "the fields besides data.value are {} bytes; the most is {}",
                others, most_other_bytes);
  }
  draft.payload = payload_from(bytes, limits);
  return draft;
}

DeviceCommand command_of(const schema::SubscribeRequest& request, const Limits& limits) {
  const schema::Change& change = request.change();
  if (change.op() != schema::OPERATION_ADD && change.op() != schema::OPERATION_DEL)
    throw invalid("op", "op must be add or del");
  std::string topic = topic_of(change.topic(), limits);
  check_topic(topic, limits);
  using Kind = DeviceCommand::Kind;
  return {change.op() == schema::OPERATION_ADD ? Kind::subscribe : Kind::unsubscribe, 0, std::move(topic)};
}

std::string delivery(const Message& message) {
  schema::SubscribeResponse response;
  if (!message.original().empty()) {
    // A message in a field is encoded as bytes are, so it need not be parsed again.
    response.GetReflection()
        ->MutableUnknownFields(&response)
        ->AddLengthDelimited(schema::SubscribeResponse::kMsgFieldNumber)
        ->assign(message.original());
    return response.SerializeAsString();
  }
  schema::Message& out = *response.mutable_msg();
  out.set_mode(schema::MODE_ANY);
  out.set_method(schema::METHOD_EMPTY);
  schema::Topic& topic = *out.mutable_topic();
  if (message.topic() != root_topic) {
    for (const auto token : split(message.topic(), '/')) topic.add_tokens(std::string(token));
  }
  out.mutable_data()->set_value(payload_in(message.json()).bytes);
  *out.mutable_timestamp() =
      google::protobuf::util::TimeUtil::MicrosecondsToTimestamp(message.published_at.time_since_epoch().count());
  return response.SerializeAsString();
}

}  // namespace ramen::transistor_frames
