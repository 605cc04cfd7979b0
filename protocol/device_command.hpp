#pragma once

#include <cstdint>
#include <string>

#include "core/delivery.hpp"

namespace ramen {

/// What a device sends up its stream, over WebSocket or gRPC.
struct DeviceCommand {
  enum class Kind : std::uint8_t { ack, subscribe, unsubscribe };

  Kind kind = Kind::ack;
  Seq seq = 0;
  std::string topic;
};

}  // namespace ramen
