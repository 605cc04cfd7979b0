#include "gateway/grpc/rpc_handler.hpp"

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
      return {Code::permission_denied, "the device or the API key was removed", name};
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

RpcHandler::RpcHandler(Worker& worker, std::shared_ptr<Rpc> rpc, Transport transport)
    : worker_(worker), rpc_(std::move(rpc)), transport_(transport) {
  ++worker_.stats.connections_of(transport_);
  rpc_->listen(worker_.loop, lifetime_.guard([this] { turn(); }));
}

void RpcHandler::wake() {
  if (!std::exchange(is_awake_, true)) worker_.loop.post(lifetime_.guard([this] { turn(); }));
}

void RpcHandler::guarded(const std::function<void()>& step) {
  try {
    step();
  } catch (const Error& error) {
    fail(error);
  } catch (const std::exception& cause) {
    log::unexpected(cause);
    fail(internal_error());
  }
}

void RpcHandler::turn() {
  if (!rpc_) return;
  is_awake_ = false;
  rpc_->rearm();
  if (!has_ended_) guarded([this] { rpc_->state().is_broken ? finish({RpcStatus::Code::cancelled}) : work(); });
  if (!rpc_) return;
  rpc_->flush();
  if (rpc_->state().is_done) release();
}

void RpcHandler::tick(Instant now) {
  if (!rpc_) return;
  if (now >= cancel_at_) {
    cancel_at_ = Instant::max();
    rpc_->cancel();
  }
  // A status would wait behind what the peer does not read, and free nothing.
  if (worker_.gateway.budget.is_congested() && now - std::chrono::seconds(1) >= rpc_->state().blocked_since) {
    end(CloseReason::slow);
    rpc_->cancel();
  }
  if (has_ended_) return;
  if (std::exchange(is_starved_, false)) wake();
  if (std::exchange(key_generation_, worker_.key_generation) != worker_.key_generation) {
    if (const auto ending = worker_.gateway.access.ending_of(rpc_->key_use())) return end(*ending);
  }
  if (now >= expires_at_) return end(CloseReason::token_expired);
  if (now - worker_.settings.write_timeout >= rpc_->state().blocked_since) return end(CloseReason::slow);
  if (now < due_) return;
  due_ = Instant::max();
  on_due();
  wake();
}

bool RpcHandler::may_fill() {
  is_starved_ = worker_.gateway.budget.is_congested();
  return !is_starved_;
}

void RpcHandler::end_when_expired(const Principal& principal) {
  if (const Duration left = principal.expires_at - time_now(); left < std::chrono::years(100))
    expires_at_ = instant_now() + left;
}

void RpcHandler::end(CloseReason reason) {
  if (has_ended_) return;
  send_goodbye(reason);
  finish(status_of(reason), reason);
}

void RpcHandler::finish(RpcStatus status, CloseReason reason) {
  if (has_ended_) return;
  leave();
  ++worker_.stats.closes[static_cast<std::size_t>(reason)];
  log::debug("a gRPC call ended: {} {}", name_of(reason), status.message);
  // The status waits behind what the peer has yet to read.
  cancel_at_ = instant_now() + worker_.settings.write_timeout;
  worker_.loop.post([this, self = worker_.rpcs.at(this), reason] { on_ended(reason); });
  rpc_->finish(std::move(status));
}

void RpcHandler::leave() {
  if (!std::exchange(has_ended_, true)) --worker_.stats.connections_of(transport_);
}

std::shared_ptr<Rpc> RpcHandler::release() {
  leave();
  worker_.loop.post([this] { worker_.rpcs.erase(this); });
  return std::move(rpc_);
}

}  // namespace ramen
