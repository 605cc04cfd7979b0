#pragma once

#include <transistor.pb.h>

#include "core/limits.hpp"
#include "protocol/device_command.hpp"
#include "protocol/message_json.hpp"

/// The frames of `transistor.v1.TransistorService`. What reads one throws `Error`.
namespace ramen::transistor_frames {

MessageDraft draft_of(const transistor::v1::PublishRequest& request, const Limits& limits);
DeviceCommand command_of(const transistor::v1::SubscribeRequest& request, const Limits& limits);

/// A `SubscribeResponse`: the message as it was sent, if it came through this service.
std::string delivery(const Message& message);

}  // namespace ramen::transistor_frames
