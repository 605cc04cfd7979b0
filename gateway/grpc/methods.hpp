#pragma once

#include "gateway/grpc/rpc.hpp"
#include "gateway/routes/call.hpp"

/// Each takes over a call that has passed the access check. `call.request` has the metadata as its headers, and the
/// first frame as its body if the method asks for that. They throw `Error` only before taking over.
namespace ramen::methods {

// device_rpc.cpp
void receive(Call& call, const std::shared_ptr<Rpc>& rpc);

// health_rpc.cpp
void health_check(Call& call, const std::shared_ptr<Rpc>& rpc);
void health_watch(Call& call, const std::shared_ptr<Rpc>& rpc);

// publish_rpc.cpp
void publish(Call& call, const std::shared_ptr<Rpc>& rpc);

// transistor_*.cpp
void transistor_command(Call& call, const std::shared_ptr<Rpc>& rpc);
void transistor_publish(Call& call, const std::shared_ptr<Rpc>& rpc);
void transistor_subscribe(Call& call, const std::shared_ptr<Rpc>& rpc);

}  // namespace ramen::methods
