#include <stdexcept>

#include "gateway/app/worker.hpp"
#include "gateway/grpc/grpc.hpp"
#include "gateway/queues/retrying_publisher.hpp"

// With RAMEN_GRPC off, this takes the place of the folder's other sources.
namespace ramen {

std::unique_ptr<GrpcServer> start_grpc_server(Gateway& /*gateway*/) {
  throw std::runtime_error("--grpc-listen needs gRPC, and this gateway was built with RAMEN_GRPC off");
}

std::unique_ptr<Relay> start_relay(Worker& /*worker*/, RetryingPublisher& /*publisher*/) {
  throw std::runtime_error("relaying needs gRPC, and this gateway was built with RAMEN_GRPC off");
}

}  // namespace ramen
