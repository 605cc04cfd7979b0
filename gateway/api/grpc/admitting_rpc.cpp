#include "gateway/api/grpc/admitting_rpc.hpp"

#include "gateway/api/grpc/rpc_handler.hpp"
#include "gateway/node/device_session.hpp"

namespace ramen {
namespace {

class AdmittingRpc final : public RpcHandler {
 public:
  AdmittingRpc(RpcSet& set, std::shared_ptr<Rpc> rpc, const Gate& gate, const Method& method, Request request)
      : RpcHandler(set, std::move(rpc), StreamKind::grpc),
        gate_(gate),
        method_(method),
        exchange_{set.settings().limits, set, rpc_, std::move(request)} {
    due_ = instant_now() + set.settings().request_timeout;
  }

 private:
  void work() override {
    if (awaits_refresh_ || (!is_admitted_ && !admit())) return;
    if (method_.needs_first_frame) {
      auto frame = rpc_->receive();
      if (!frame && rpc_->state().input_ended) throw invalid("frame", "the call ended before its first frame");
      if (!frame) return;
      exchange_.request.body = std::move(*frame);
    }
    method_.serve(exchange_);
    release();
  }

  /// False while it waits for new keys or revocations. Throws `Error`.
  bool admit() {
    if (method_.is_public) {
      rpc_->admit({gate_.budget().strangers(), {}, {}, kib});
      return is_admitted_ = true;
    }
    try {
      exchange_.admission = gate_.authorize(gate_.identify(exchange_.request), exchange_.request, method_.backend_scope,
                                            method_.takes_tokens);
    } catch (const Error& error) {
      if (!gate_.wants_refresh(error) || std::exchange(has_refreshed_, true)) throw;
      awaits_refresh_ = gate_.refresh(error, set_.loop(), lifetime_.guard([this] {
        awaits_refresh_ = false;
        wake();
      }));
      if (!awaits_refresh_) throw;
      return false;
    }
    const auto& [principal, account, address] = exchange_.admission;
    const bool is_client = principal.role == Principal::Role::client;
    rpc_->admit({account,
                 account->take_seat(),
                 {principal.key, principal.role, method_.backend_scope.value_or(Scope::users)},
                 is_client ? max_command_bytes(exchange_.limits) : set_.settings().body_bytes});
    return is_admitted_ = true;
  }

  void on_due() override {
    fail({Status::timeout, "request_timeout", "the first frame did not come in time (--request-timeout)"});
  }

  const Gate& gate_;
  const Method& method_;
  RpcExchange exchange_;
  bool is_admitted_ = false;
  bool has_refreshed_ = false;
  bool awaits_refresh_ = false;
};

}  // namespace

void admit_rpc(RpcSet& set, const Gate& gate, const Method& method, std::shared_ptr<Rpc> rpc, Request request) {
  set.start<AdmittingRpc>(std::move(rpc), gate, method, std::move(request));
}

}  // namespace ramen
