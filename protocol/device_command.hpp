#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "core/delivery.hpp"
#include "core/device.hpp"

namespace ramen {

/// What a device sends up its stream, over WebSocket or gRPC.
struct DeviceCommand {
  enum class Kind : std::uint8_t { ack, subscribe, unsubscribe, token, publish };

  Kind kind = Kind::ack;
  Seq seq = 0;
  std::string topic;
  std::string token = {};
  std::optional<Replay> replay = {};
  std::string message = {};  ///< To publish, as the body of a request has it.
};

struct Renewed {
  Time expires_at;
};

struct Published {
  MessageId id;
};

/// An ack has none.
using CommandAnswer = std::variant<std::monostate, DeviceTopics, Renewed, Published>;

}  // namespace ramen
