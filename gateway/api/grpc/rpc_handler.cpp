#include "gateway/api/grpc/rpc_handler.hpp"

#include "gateway/base/clock.hpp"
#include "gateway/base/log.hpp"

namespace ramen {
namespace {

RpcStatus status_of(CloseReason reason) {
  using Code = RpcStatus::Code;
  const std::string name(name_of(reason));
  switch (reason) {
    case CloseReason::replaced:
      return {Code::aborted, "the device has connected again", name};
    case CloseReason::revoked:
      return {Code::permission_denied, "the device or the API key was removed, or the user or the token was revoked",
              name};
    case CloseReason::shutdown:
      return {Code::unavailable, "the gateway is shutting down", name};
    case CloseReason::overloaded:
      return {Code::unavailable, "the gateway is overloaded", name};
    case CloseReason::slow:
      return {Code::resource_exhausted, "the client did not keep up", name};
    case CloseReason::token_expired:
      return {Code::unauthenticated, "the token has expired, or its key was withdrawn", name};
    default:
      return {};
  }
}

}  // namespace

RpcHandler::RpcHandler(RpcSet& set, std::shared_ptr<Rpc> rpc, StreamKind kind)
    : set_(set), rpc_(std::move(rpc)), kind_(kind) {
  ++set_.stats_.streams_of(kind_);
  rpc_->listen(set_.loop_, lifetime_.guard([this] { turn(); }));
}

void RpcHandler::wake() {
  if (!std::exchange(is_awake_, true)) set_.loop_.post(lifetime_.guard([this] { turn(); }));
}

void RpcHandler::turn() {
  if (!rpc_) return;
  is_awake_ = false;
  rpc_->rearm();
  if (!has_ended_) {
    const auto error = error_of([this] { rpc_->state().is_broken ? finish({RpcStatus::Code::cancelled}) : work(); });
    if (error) fail(*error);
  }
  if (!rpc_) return;
  rpc_->flush();
  if (rpc_->state().is_done) release();
}

void RpcHandler::tick(Instant now, std::uint64_t key_generation) {
  if (!rpc_) return;
  if (now >= cancel_at_) {
    cancel_at_ = Instant::max();
    rpc_->cancel();
  }
  // A status would wait behind what the peer does not read, and free nothing.
  if (set_.budget_.is_congested() && now - std::chrono::seconds(1) >= rpc_->state().blocked_since) {
    end(CloseReason::slow);
    rpc_->cancel();
  }
  if (!has_ended_ && std::exchange(key_generation_, key_generation) != key_generation) check_key();
  if (has_ended_) return;
  if (std::exchange(is_starved_, false)) wake();
  if (now - set_.settings_.write_timeout >= rpc_->state().blocked_since) return end(CloseReason::slow);
  if (now < due_) return;
  due_ = Instant::max();
  on_due();
  wake();
}

void RpcHandler::check_key() {
  if (const auto ending = set_.access_.ending_of(rpc_->key_use())) end(*ending);
}

void RpcHandler::end(CloseReason reason) {
  if (has_ended_) return;
  send_goodbye(reason);
  finish(status_of(reason), reason);
}

void RpcHandler::finish(RpcStatus status, CloseReason reason) {
  if (has_ended_) return;
  leave();
  ++set_.stats_.closes_for(reason);
  log::debug("a gRPC call ended: {} {}", name_of(reason), status.message);
  // The status waits behind what the peer has yet to read.
  cancel_at_ = instant_now() + set_.settings_.write_timeout;
  set_.loop_.post(lifetime_.guard([this, reason] { on_ended(reason); }));
  rpc_->finish(std::move(status));
}

void RpcHandler::leave() {
  if (!std::exchange(has_ended_, true)) --set_.stats_.streams_of(kind_);
}

std::shared_ptr<Rpc> RpcHandler::release() {
  leave();
  set_.loop_.post(lifetime_.guard([this] { set_.handlers_.erase(this); }));
  return std::move(rpc_);
}

}  // namespace ramen
