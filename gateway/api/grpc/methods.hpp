#pragma once

#include "gateway/api/grpc/admitting_rpc.hpp"
#include "gateway/api/grpc/slow_subscribers.hpp"
#include "gateway/node/health.hpp"
#include "gateway/node/publisher.hpp"
#include "gateway/node/totals.hpp"

namespace ramen::methods {

// `grpc_api.cpp` gives each its path, and the parts that it asks for. Each starts a handler for the call, and throws
// `Error` only before that.

// device_rpc.cpp
void receive(RpcExchange& exchange, const PerLoop<RpcSet>& sets, const StoreBackend& store);

// publish_rpc.cpp
void publish(RpcExchange& exchange, const Health& health, Publisher& publisher);

// health_rpc.cpp
void health_check(RpcExchange& exchange, const Health& health);
void health_watch(RpcExchange& exchange, const Health& health);

// transistor_*.cpp. Publish and Subscribe calls run on the first loop, so `first` and `publisher` are that loop's.
void transistor_command(RpcExchange& exchange, const PerLoop<Counts>& counts);
void transistor_publish(RpcExchange& exchange, RpcSet& first, const Health& health, Publisher& publisher,
                        const SlowSubscribers& slow);
void transistor_subscribe(RpcExchange& exchange, RpcSet& first, SlowSubscribers& slow);

}  // namespace ramen::methods
