#include <stdexcept>

#include "gateway/api/grpc/grpc_api.hpp"
#include "gateway/services/relay/relay.hpp"

namespace ramen {

// With RAMEN_GRPC off, these take the place of api/grpc and services/relay.

std::unique_ptr<GrpcApi> start_grpc_api(const Listener::Options&, Sockets&, const Gate&, const NodeGroup&,
                                        std::deque<Node>&) {
  throw std::runtime_error("--grpc-listen needs gRPC, and this gateway was built with RAMEN_GRPC off");
}

std::unique_ptr<Relay> start_relay(const Relay::Dependencies&, std::string) {
  throw std::runtime_error("relaying needs gRPC, and this gateway was built with RAMEN_GRPC off");
}

}  // namespace ramen
