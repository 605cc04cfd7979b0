#include "gateway/api/grpc/rpc_set.hpp"

#include "gateway/api/grpc/rpc_handler.hpp"

namespace ramen {

RpcSet::RpcSet(Loop& loop, const Settings& settings, const Access& access, const Budget& budget,
               SessionContext& sessions, TrafficStats& stats)
    : loop_(loop), settings_(settings), access_(access), budget_(budget), sessions_(sessions), stats_(stats) {}

RpcSet::~RpcSet() = default;

void RpcSet::tick() {
  const Instant now = instant_now();
  const std::uint64_t key_generation = access_.generation();
  for (const auto& [address, handler] : handlers_) handler->tick(now, key_generation);
}

void RpcSet::drain() {
  tick();
  for (const auto& [address, handler] : handlers_) handler->on_drain();
}

}  // namespace ramen
