#pragma once

#include "node.hpp"
#include "user_model.hpp"

/// What an operator asks about a user or a device, connected or not.
namespace ramen::test::simulation {

/// Checks the report of the device's user against the model.
void inspect(World& world, Node& node, UserModel& user, const DeviceKey& key);

void forget(World& world, Node& node, UserModel& user, const DeviceKey& key);

/// `kind` is `add` or `remove`.
void change_grants(World& world, Node& node, UserModel& user, TopicChange::Kind kind, const std::string& topic);

void erase(World& world, Node& node, Disk& disk, UserModel& user);

}  // namespace ramen::test::simulation
