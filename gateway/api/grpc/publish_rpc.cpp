#include <fmt/ranges.h>

#include <ranges>

#include "gateway/api/grpc/methods.hpp"
#include "gateway/api/grpc/rpc_handler.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/base/random.hpp"
#include "gateway/rpc/parsing.hpp"
#include "protocol/json_reader.hpp"
#include "protocol/json_writer.hpp"
#include "protocol/message_json.hpp"
#include "protocol/publish_request.hpp"

namespace ramen {
namespace {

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

/// As in `POST /ramen/publish`, so that one parser holds the rules for both.
std::string json_of(const v1::Publication& message, const Limits& limits) {
  OrderedJson fields{{"priority", name_of(priority_of(message.priority()))}, {"receipt", message.receipt()}};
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
  return json_text(fields, payload_of(message, limits));
}

/// `ramen.v1.Ramen/Publish`.
class PublishRpc final : public RpcHandler {
 public:
  PublishRpc(RpcSet& set, std::shared_ptr<Rpc> rpc, Publisher& publisher, std::vector<Publication> publications)
      : RpcHandler(set, std::move(rpc), StreamKind::grpc),
        publisher_(publisher),
        publications_(std::move(publications)) {}

 private:
  void work() override {
    if (std::exchange(has_started_, true)) return;
    publisher_.publish(std::move(publications_), lifetime_.guard([this](const auto& ids) { answer(ids); }));
  }

  void answer(const Result<std::vector<MessageId>>& ids) {
    if (has_ended()) return;
    if (!ids) return fail(ids.error());
    v1::PublishResponse response;
    for (const MessageId& id : *ids) response.add_ids(id.text());
    rpc_->send(response.SerializeAsString());
    finish({});
  }

  /// What is being stored still gets its answer.
  void on_drain() override {}

  Publisher& publisher_;
  std::vector<Publication> publications_;
  bool has_started_ = false;
};

}  // namespace

void methods::publish(RpcExchange& exchange, const Health& health, Publisher& publisher) {
  health.check_accepting();
  const auto request = parse_frame<v1::PublishRequest>(exchange.request.body);
  // One past the limit is enough for the parser to refuse.
  const auto count = std::min(request.messages().size(), static_cast<int>(exchange.limits.batch_messages) + 1);
  std::vector<std::string> messages;
  for (const auto& each : std::views::take(request.messages(), count))
    messages.push_back(json_of(each, exchange.limits));
  const std::string json = fmt::format("[{}]", fmt::join(messages, ","));
  exchange.here.start<PublishRpc>(exchange.rpc, publisher,
                                  parse_publish_request(json, exchange.limits, message_ids(), time_now()).publications);
}

}  // namespace ramen
