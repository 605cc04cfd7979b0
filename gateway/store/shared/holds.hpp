#pragma once

#include "gateway/base/join.hpp"
#include "gateway/store/shared/held_device.hpp"

// Making and ending the holds that subscriptions have on their topics' logs.
namespace ramen::shared {

/// Throws unless the device `id` may hold `topics`, beside the user's other `devices`. What does not grow always may.
void check_room_for_topics(Context& context, const std::string& user, const std::string& id,
                           const std::vector<StoredDevice>& devices, const TopicSet& topics);

/// Holds each again, which renews it, or makes it anew if the store has lost it. They must outlive `join`.
void renew_holds(Context& context, const std::string& user, Subscriptions& subscriptions, Safety safety,
                 const Join& join);

/// After a failure it tries again, ever more slowly, for about an hour. So does the next.
void let_go(Context& context, const std::string& user, const Subscriptions& subscriptions, unsigned failures = 0);

/// For holds that were made or renewed from a record that may be stale: lets go of those that no device of the user
/// has.
void let_go_of_strays(Context& context, const std::string& user, Subscriptions subscriptions, unsigned failures = 0);

}  // namespace ramen::shared
