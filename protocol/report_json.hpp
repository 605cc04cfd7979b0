#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "core/device.hpp"

/// What operators are told about a user.
namespace ramen {

nlohmann::ordered_json context_json(const DeviceContext& context);

/// `{"waiting":…,"devices":[…]}`
std::string devices_answer(const UserReport& report);

/// `{"pending":[…],"undelivered":[…]}`
std::string messages_answer(const UserReport::Device& device);

}  // namespace ramen
