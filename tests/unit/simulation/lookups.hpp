#pragma once

#include "node.hpp"
#include "user_model.hpp"

/// Checks what the gateway says has become of messages.
namespace ramen::test::simulation {

/// All that were published to the user.
void look_up(World& world, Node& node, UserModel& user);

/// One that was published to a topic. Any user's `routing` has those.
void look_up(World& world, Node& node, const Routing& routing, const Published& message, Likelihood is_retained);

/// Checks a page of retained messages, which must be long enough for all.
void look_up(World& world, Node& node, const RetainedModel& retained, const Limits& limits, const RetainedQuery& query);

}  // namespace ramen::test::simulation
