#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/delivery.hpp"
#include "core/error.hpp"
#include "core/topic.hpp"
#include "protocol/bye.hpp"
#include "protocol/deflate.hpp"
#include "protocol/device_command.hpp"
#include "protocol/hello.hpp"

/// Whole frames from the gateway, ready for the socket, and the commands that come back.
namespace ramen::ws {

enum class Opcode : std::uint8_t { text = 1, binary = 2, ping = 9 };

std::string frame(std::string_view payload, Opcode opcode = Opcode::text);

/// Appends a message or an event.
void append_delivery(std::string& out, const Delivery& delivery);

/// How a frame says that its payload is deflated.
enum class Mark : std::uint8_t {
  extension,  ///< By the bit that permessage-deflate gives that meaning.
  binary,     ///< By being binary, for a library that lacks the extension.
};

/// Appends a message, given `shared_part` of it deflated. Its number goes before that in a stored block.
void append_deflated(std::string& out, const Delivery& delivery, const Deflated& rest, Mark mark);

/// The payload of a frame from these functions.
std::string_view payload_of(std::string_view frame);

/// That frame under permessage-deflate, given its payload deflated.
std::string deflated_frame(std::string_view frame, const Deflated& payload);

std::string heartbeat();

std::string hello(const Hello& hello);
std::string bye(const Bye& bye);

// `ref` is the JSON by which the client names a frame, or empty.
std::string error(const Error& error, std::string_view ref = {});
std::string answer(const CommandAnswer& answer, std::string_view ref = {});  ///< Empty for none.

/// Throws `Error`. It sets any `ref` even then, wherever that is in the frame.
DeviceCommand parse_command(std::string_view text, const Limits& limits, std::string* ref = nullptr);

}  // namespace ramen::ws
