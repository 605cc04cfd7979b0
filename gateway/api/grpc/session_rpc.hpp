#pragma once

#include "gateway/api/grpc/rpc_handler.hpp"
#include "gateway/node/device_session.hpp"
#include "gateway/node/session.hpp"

namespace ramen {

/// Carries a device's session on a gRPC call.
class SessionRpc : public RpcHandler, protected Session::Transport {
 public:
  SessionRpc(RpcSet& set, std::shared_ptr<Rpc> rpc, StreamKind kind)
      : RpcHandler(set, std::move(rpc), kind), session_(set.sessions(), *this) {}

  void open(const SessionRequest& request) { session_.open(request, DeviceSession::Direction::two_way); }

 protected:
  bool is_streaming() const { return session_.has_started() && !has_ended(); }

  void end(CloseReason reason) override { RpcHandler::end(reason); }
  void on_ended(CloseReason reason) override { session_.close(reason); }

  DeviceSession session_;

 private:
  void on_refused(const Error& error) override { fail(error); }
  void on_ready(bool /*urgent*/) override { wake(); }
  bool is_reading() const override {
    return !has_ended() && (rpc_->has_room() || rpc_->state().blocked_since >= instant_now() - std::chrono::seconds(1));
  }
  void on_congested() override { wake_at_tick(); }
  void set_deadline(Instant due) override { due_ = due; }

  void on_due() override { session_.on_due(); }
  void check_key() override { session_.check_access(); }
};

}  // namespace ramen
