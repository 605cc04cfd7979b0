#include <health.pb.h>

#include "gateway/grpc/methods.hpp"
#include "gateway/grpc/rpc_handler.hpp"

namespace ramen {
namespace {

using HealthAnswer = grpc::health::v1::HealthCheckResponse;

bool names_a_service(const Call& call) {
  const auto name = parse_frame<grpc::health::v1::HealthCheckRequest>(call.request.body).service();
  return name.empty() || name == "ramen.v1.Ramen" || name == "transistor.v1.TransistorService";
}

/// Sends what `/readyz` would say: once, or at each change.
class HealthRpc final : public RpcHandler {
 public:
  HealthRpc(Worker& worker, std::shared_ptr<Rpc> rpc, bool is_known, bool watches)
      : RpcHandler(worker, std::move(rpc), Transport::grpc), is_known_(is_known), watches_(watches) {}

 private:
  void work() override {
    HealthAnswer answer;
    answer.set_status(!is_known_                       ? HealthAnswer::SERVICE_UNKNOWN
                      : worker_.gateway.health_error() ? HealthAnswer::NOT_SERVING
                                                       : HealthAnswer::SERVING);
    if (std::exchange(sent_, answer.status()) != answer.status()) rpc_->send(answer.SerializeAsString());
    if (!watches_) return finish({});
    due_ = instant_now();
  }

  void send_goodbye(CloseReason /*reason*/) override { work(); }

  bool is_known_;
  bool watches_;
  HealthAnswer::ServingStatus sent_ = HealthAnswer::UNKNOWN;
};

}  // namespace

void methods::health_check(Call& call, const std::shared_ptr<Rpc>& rpc) {
  if (!names_a_service(call)) throw Error(Status::not_found, "not_found", "the gateway has no such service");
  RpcHandler::start<HealthRpc>(call.worker, rpc, true, false);
}

void methods::health_watch(Call& call, const std::shared_ptr<Rpc>& rpc) {
  RpcHandler::start<HealthRpc>(call.worker, rpc, names_a_service(call), true);
}

}  // namespace ramen
