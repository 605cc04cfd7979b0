#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "core/delivery.hpp"
#include "core/device.hpp"

namespace ramen {

/// What a device sends up its stream, over WebSocket or gRPC.
struct DeviceCommand {
  enum class Kind : std::uint8_t { ack, subscribe, unsubscribe, token };

  Kind kind = Kind::ack;
  Seq seq = 0;
  std::string topic;
  std::string token = {};
};

struct Renewed {
  Time expires_at;
};

/// An ack has none.
using CommandAnswer = std::variant<std::monostate, DeviceTopics, Renewed>;

}  // namespace ramen
