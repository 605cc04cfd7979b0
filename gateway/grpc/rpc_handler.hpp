#pragma once

#include "gateway/app/worker.hpp"
#include "gateway/base/lifetime.hpp"
#include "gateway/grpc/rpc.hpp"

namespace ramen {

/// Serves a gRPC call on one loop, whose worker holds it until gRPC is done with the call.
class RpcHandler {
 public:
  template <class T, class... Args>
  static T& start(Worker& worker, std::shared_ptr<Rpc> rpc, Args&&... args) {
    auto handler = std::make_shared<T>(worker, std::move(rpc), std::forward<Args>(args)...);
    return static_cast<T&>(*worker.rpcs.emplace(handler.get(), handler).first->second);
  }

  RpcHandler(Worker& worker, std::shared_ptr<Rpc> rpc, Transport transport);
  virtual ~RpcHandler() = default;

  /// Serves the deadlines that have passed.
  void tick(Instant now);
  virtual void on_drain() { end(CloseReason::shutdown); }

 protected:
  /// Reads and sends what it can. An `Error` that it throws ends the call.
  virtual void work() = 0;
  virtual void on_due() {}
  virtual void send_goodbye(CloseReason /*reason*/) {}

  /// Called once, and never from within a call by the store.
  virtual void on_ended(CloseReason /*reason*/) {}

  /// Runs `step` as `work` is run: what it throws ends this call, and goes no further.
  void guarded(const std::function<void()>& step);

  /// Has `work` called soon.
  void wake();

  /// Ends it with the status that goes with the reason.
  void end(CloseReason reason);
  void finish(RpcStatus status, CloseReason reason = CloseReason::closed);
  void fail(const Error& error) { finish(RpcStatus::of(error), CloseReason::refused); }

  /// For a stream that could not start. A refusal that will pass is told as a goodbye.
  void turn_away(const Error& error) { error.is_retryable() ? end(close_reason_of(error)) : fail(error); }

  /// Gives up the call, for another handler.
  std::shared_ptr<Rpc> release();

  /// Whether messages may be taken for it now. If not, `work` is called again soon.
  bool may_fill();

  void end_when_expired(const Principal& principal);
  bool has_ended() const { return has_ended_; }

  Worker& worker_;
  std::shared_ptr<Rpc> rpc_;
  Instant due_ = Instant::max();
  Lifetime lifetime_;

 private:
  void turn();
  void leave();

  Transport transport_;
  Instant expires_at_ = Instant::max();
  Instant cancel_at_ = Instant::max();
  std::uint64_t key_generation_ = 0;  ///< That of the keys which its principal was last checked against.
  bool is_awake_ = false;
  bool is_starved_ = false;
  bool has_ended_ = false;
};

/// Throws `Error`.
template <class Frame>
Frame parse_frame(const std::string& bytes) {
  Frame frame;
  if (!frame.ParseFromString(bytes))
    throw invalid("frame", "the frame is not a {}, or its text is not UTF-8", frame.GetTypeName());
  return frame;
}

}  // namespace ramen
