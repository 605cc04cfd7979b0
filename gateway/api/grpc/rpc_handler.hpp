#pragma once

#include "gateway/api/grpc/rpc_set.hpp"
#include "gateway/base/lifetime.hpp"
#include "gateway/node/traffic_stats.hpp"
#include "gateway/rpc/rpc.hpp"

namespace ramen {

/// Serves a gRPC call on one loop.
class RpcHandler {
 public:
  RpcHandler(RpcSet& set, std::shared_ptr<Rpc> rpc, StreamKind kind);
  virtual ~RpcHandler() = default;

  /// Serves the deadlines that have passed. `key_generation` is `Access::generation`.
  void tick(Instant now, std::uint64_t key_generation);
  virtual void on_drain() { end(CloseReason::shutdown); }

 protected:
  /// Reads and sends what it can. An `Error` that it throws ends the call.
  virtual void work() = 0;
  virtual void on_due() {}

  /// Ends the call if its key has gone, or has lost its scope.
  virtual void check_key();
  virtual void send_goodbye(CloseReason /*reason*/) {}

  /// Called once, and never from within a call by the store.
  virtual void on_ended(CloseReason /*reason*/) {}

  /// Has `work` called soon.
  void wake();

  /// Ends it with the status that goes with the reason.
  void end(CloseReason reason);
  void finish(RpcStatus status, CloseReason reason = CloseReason::closed);
  void fail(const Error& error) { finish(RpcStatus::of(error), CloseReason::refused); }

  /// Gives up the call, for another handler.
  std::shared_ptr<Rpc> release();

  /// Has `work` called at the next tick.
  void wake_at_tick() { is_starved_ = true; }
  bool has_ended() const { return has_ended_; }

  RpcSet& set_;
  std::shared_ptr<Rpc> rpc_;
  Instant due_ = Instant::max();
  Lifetime lifetime_;

 private:
  void turn();
  void leave();

  StreamKind kind_;
  Instant cancel_at_ = Instant::max();
  std::uint64_t key_generation_ = 0;  ///< `Access::generation` when its credential was last checked.
  bool is_awake_ = false;
  bool is_starved_ = false;
  bool has_ended_ = false;
};

}  // namespace ramen
