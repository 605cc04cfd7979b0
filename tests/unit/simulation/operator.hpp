#pragma once

#include "node.hpp"
#include "user_model.hpp"

/// What an operator asks about a device, connected or not.
namespace ramen::test::simulation {

/// Checks the report of the device's user against the model.
void inspect(World& world, Node& node, UserModel& user, const DeviceKey& key);

void forget(World& world, Node& node, UserModel& user, const DeviceKey& key);

}  // namespace ramen::test::simulation
