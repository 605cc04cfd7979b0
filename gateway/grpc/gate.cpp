#include "gateway/grpc/gate.hpp"

#include "gateway/grpc/rpc_handler.hpp"
#include "gateway/transports/session.hpp"

namespace ramen {
namespace {

class Gate final : public RpcHandler {
 public:
  Gate(Worker& worker, std::shared_ptr<Rpc> rpc, const Method& method, Request request)
      : RpcHandler(worker, std::move(rpc), Transport::grpc),
        method_(method),
        call_{worker, std::move(request), Responder()} {
    due_ = instant_now() + worker.settings.request_timeout;
  }

 private:
  void work() override {
    if (awaits_keys_ || (!is_identified_ && !identify())) return;
    if (method_.needs_first_frame) {
      auto frame = rpc_->receive();
      if (!frame && rpc_->state().input_ended) throw invalid("frame", "the call ended before its first frame");
      if (!frame) return;
      call_.request.body = std::move(*frame);
    }
    method_.serve(call_, rpc_);
    release();
  }

  bool identify() {
    if (method_.is_public) {
      rpc_->admit({worker_.gateway.budget.strangers(), {}, {}, kib});
      return is_identified_ = true;
    }
    try {
      call_.principal = worker_.gateway.identify(call_.request);
    } catch (const Error& error) {
      if (!worker_.gateway.access.wants_new_keys(error) || std::exchange(has_fetched_keys_, true)) throw;
      const auto resume = lifetime_.guard([this] {
        awaits_keys_ = false;
        wake();
      });
      awaits_keys_ = worker_.gateway.access.key_ring().refresh([&loop = worker_.loop, resume] { loop.post(resume); });
      if (!awaits_keys_) throw;
      return false;
    }
    const Principal& principal = call_.principal;
    const auto scope = method_.backend_scope;
    scope ? principal.require(*scope) : principal.require_user();
    call_.account = worker_.gateway.budget.account_of(principal, !scope);
    const bool is_client = principal.role == Principal::Role::client;
    rpc_->admit({call_.account,
                 call_.account->take_seat(),
                 {principal.key, principal.role, scope.value_or(Scope::users)},
                 is_client ? max_command_bytes(call_.limits()) : worker_.settings.body_bytes});
    is_identified_ = true;
    return true;
  }

  void on_due() override {
    fail({Status::timeout, "request_timeout", "the first frame did not come in time (--request-timeout)"});
  }

  const Method& method_;
  Call call_;
  bool is_identified_ = false;
  bool has_fetched_keys_ = false;
  bool awaits_keys_ = false;
};

}  // namespace

void admit_rpc(Worker& worker, std::shared_ptr<Rpc> rpc, const Method& method, Request request) {
  RpcHandler::start<Gate>(worker, std::move(rpc), method, std::move(request));
}

}  // namespace ramen
