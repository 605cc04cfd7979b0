#include "operator.hpp"

namespace ramen::test::simulation {

void inspect(World& world, Node& node, UserModel& user, const DeviceKey& key) {
  world.note("report", "{}'s {}", key.user, key.name.device);
  user.deliver();
  std::optional<UserReport> report;
  node.store_of(key.user).report(key.user, key.id(), [&report](Result<UserReport> answer) {
    if (answer) report = std::move(*answer);
  });
  node.store_of(key.user).answer_deferred();
  require(report.has_value(), "no report of {} was given", key.user);

  const Routing& routing = user.routing();
  require(report->devices.size() == routing.devices().size(), "{} has {} devices, not {}", key.user,
          report->devices.size(), routing.devices().size());
  for (const auto& device : report->devices) {
    const std::string& name = device.profile.name.device;
    const auto* known = routing.find(name);
    require(known && known->topics == device.profile.topics, "{}'s {} has other topics", key.user, name);
    user.mailbox(name)->check_count(device.pending_count, routing);
    if (name != key.name.device) continue;
    std::vector<std::size_t> pending;
    pending.reserve(device.pending.size());
    for (const MessageRecord& record : device.pending) pending.push_back(record.id.low);
    user.mailbox(name)->check_list(pending, routing);
  }
}

void forget(World& world, Node& node, UserModel& user, const DeviceKey& key) {
  const bool is_known = user.routing().find(key.name.device) != nullptr;
  const Moment at = world.moment();
  if (is_known) {
    world.note("forget", "{}'s {}", key.user, key.name.device);
    user.request({Routing::Request::Kind::forget, at, world.now, key.name.device});
  }
  node.store_of(key.user).forget(key.user, key.id(), [&node, key, is_known, at](const Result<bool>& found) {
    if (!found && node.has_failed()) return;
    require(found && *found == is_known, "forgetting {}'s {} gave the wrong answer", key.user, key.name.device);
    require(!is_known || at < node.committed_until(key.user), "forgetting was answered before the commit");
  });
}

}  // namespace ramen::test::simulation
