#pragma once

#include "gateway/node/session_context.hpp"
#include "gateway/rpc/rpc.hpp"

namespace ramen {

class RpcHandler;

/// Owns one loop's gRPC handlers, each until gRPC is done with its call.
class RpcSet {
 public:
  RpcSet(Loop& loop, const Settings& settings, const Access& access, const Budget& budget, SessionContext& sessions,
         TrafficStats& stats);
  ~RpcSet();

  template <class T, class... Args>
  T& start(std::shared_ptr<Rpc> rpc, Args&&... args) {
    auto handler = std::make_unique<T>(*this, std::move(rpc), std::forward<Args>(args)...);
    T& started = *handler;
    handlers_.emplace(&started, std::move(handler));
    return started;
  }

  void tick();
  void drain();

  Loop& loop() const { return loop_; }
  const Settings& settings() const { return settings_; }
  SessionContext& sessions() const { return sessions_; }

 private:
  friend class RpcHandler;

  Loop& loop_;
  const Settings& settings_;
  const Access& access_;
  const Budget& budget_;
  SessionContext& sessions_;
  TrafficStats& stats_;
  std::unordered_map<const RpcHandler*, std::unique_ptr<RpcHandler>> handlers_;
};

}  // namespace ramen
