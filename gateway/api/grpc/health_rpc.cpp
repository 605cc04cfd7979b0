#include <health.pb.h>

#include "gateway/api/grpc/methods.hpp"
#include "gateway/api/grpc/rpc_handler.hpp"
#include "gateway/rpc/parsing.hpp"

namespace ramen {
namespace {

using HealthAnswer = grpc::health::v1::HealthCheckResponse;

bool names_a_service(const RpcExchange& exchange) {
  const auto name = parse_frame<grpc::health::v1::HealthCheckRequest>(exchange.request.body).service();
  return name.empty() || name == "ramen.v1.Ramen" || name == "transistor.v1.TransistorService";
}

/// Sends what `/readyz` would say: once, or at each change.
class HealthRpc final : public RpcHandler {
 public:
  HealthRpc(RpcSet& set, std::shared_ptr<Rpc> rpc, const Health& health, bool is_known, bool watches)
      : RpcHandler(set, std::move(rpc), StreamKind::grpc), health_(health), is_known_(is_known), watches_(watches) {}

 private:
  void work() override {
    HealthAnswer answer;
    answer.set_status(!is_known_        ? HealthAnswer::SERVICE_UNKNOWN
                      : health_.error() ? HealthAnswer::NOT_SERVING
                                        : HealthAnswer::SERVING);
    if (std::exchange(sent_, answer.status()) != answer.status()) rpc_->send(answer.SerializeAsString());
    if (!watches_) return finish({});
    due_ = instant_now();
  }

  void send_goodbye(CloseReason /*reason*/) override { work(); }

  const Health& health_;
  bool is_known_;
  bool watches_;
  HealthAnswer::ServingStatus sent_ = HealthAnswer::UNKNOWN;
};

}  // namespace

void methods::health_check(RpcExchange& exchange, const Health& health) {
  if (!names_a_service(exchange)) throw Error(Status::not_found, "not_found", "the gateway has no such service");
  exchange.here.start<HealthRpc>(exchange.rpc, health, true, false);
}

void methods::health_watch(RpcExchange& exchange, const Health& health) {
  exchange.here.start<HealthRpc>(exchange.rpc, health, names_a_service(exchange), true);
}

}  // namespace ramen
