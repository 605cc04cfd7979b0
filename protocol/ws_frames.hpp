#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/delivery.hpp"
#include "core/error.hpp"
#include "core/topic.hpp"
#include "protocol/bye.hpp"
#include "protocol/device_command.hpp"
#include "protocol/hello.hpp"

/// Whole frames from the gateway, ready for the socket, and the commands that come back.
namespace ramen::ws {

enum class Opcode : std::uint8_t { text = 1, binary = 2, ping = 9 };

std::string frame(std::string_view payload, Opcode opcode = Opcode::text);

/// Appends a message or an event.
void append_delivery(std::string& out, const Delivery& delivery);

std::string heartbeat();

std::string hello(const Hello& hello);
std::string bye(const Bye& bye);

// `ref` is the JSON by which the client names a frame, or empty.
std::string error(const Error& error, std::string_view ref = {});
std::string answer(const CommandAnswer& answer, std::string_view ref = {});  ///< Empty for none.

/// Throws `Error`. It sets any `ref` even then, wherever that is in the frame.
DeviceCommand parse_command(std::string_view text, const Limits& limits, std::string* ref = nullptr);

}  // namespace ramen::ws
