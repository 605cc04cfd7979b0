#pragma once

#include <ramen.pb.h>

#include "core/delivery.hpp"
#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/topic.hpp"
#include "protocol/bye.hpp"
#include "protocol/device_command.hpp"
#include "protocol/hello.hpp"

/// The frames of `ramen.v1.Ramen/Receive`.
namespace ramen::frames {

std::string opened();
std::string hello(const Hello& hello);
std::string heartbeat();
std::string bye(const Bye& bye);
std::string error(const Error& error, std::uint64_t ref);

/// Empty for none.
std::string answer(const CommandAnswer& answer, std::uint64_t ref = 0);

/// As in `POST /ramen/publish`, so that one parser holds the rules for both. Throws `Error`.
std::string json_of(const v1::Publication& message, const Limits& limits);

/// A relay is also sent the routing, with `own_mark` added to the trail. For a device that is empty.
std::string delivery(const Delivery& delivery, std::string_view own_mark, Time now);

/// Throws `Error`.
DeviceCommand command_of(const v1::ClientFrame& frame, const Limits& limits);

}  // namespace ramen::frames
