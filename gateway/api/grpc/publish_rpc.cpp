#include <fmt/ranges.h>

#include <ranges>

#include "gateway/api/grpc/frames.hpp"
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
    messages.push_back(frames::json_of(each, exchange.limits));
  const std::string json = fmt::format("[{}]", fmt::join(messages, ","));
  exchange.here.start<PublishRpc>(exchange.rpc, publisher, publisher.read(json, exchange.admission).publications);
}

}  // namespace ramen
