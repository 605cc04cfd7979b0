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
    require(known && are_topics(device.profile.topics_apart(), known->own, routing.grants()),
            "{}'s {} has other topics", key.user, name);
    user.mailbox(name)->count(routing).check(device.pending_count, name);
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

void change_grants(World& world, Node& node, UserModel& user, TopicChange::Kind kind, const std::string& topic) {
  using Kind = Routing::Request::Kind;
  const bool adds = kind == TopicChange::Kind::add;
  world.note(adds ? "grant" : "ungrant", "{}, {}", user.name(), topic);
  const Moment at = world.moment();
  user.request({.kind = adds ? Kind::grant : Kind::ungrant, .at = at, .time = world.now, .topic = topic});
  const auto check = [&node, &user, at, grants = user.routing().grants()](const Result<TopicSet>& answer) {
    if (!answer && node.has_failed()) return;
    require(answer && *answer == grants, "{} was told of other grants", user.name());
    require(at < node.committed_until(user.name()), "a grant was answered before the commit");
  };
  node.store_of(user.name()).change_grants({user.name(), kind, topic}, check);
}

void erase(World& world, Node& node, Disk& disk, UserModel& user) {
  world.note("erase", "{}", user.name());
  const Moment at = world.moment();
  user.request({Routing::Request::Kind::erase, at, world.now});
  node.store_of(user.name()).erase(user.name(), [&node, &disk, &user, at](const Result<Nothing>& done) {
    user.finish_erasing(at, static_cast<bool>(done));
    if (!done && node.has_failed()) return;
    require(done && at < node.committed_until(user.name()), "erasing was refused, or answered before the commit");
    const std::string left = disk.contents();
    for (const Routing::Mail& mail : user.routing().mail()) {
      // Another user's copy stays, and so does an event that has the data.
      const Published& message = *mail.message;
      if (message.accepted_at > at || message.users.size() > 1 || message.has_fallback()) continue;
      require(left.find(message.data()) == left.npos, "m{} is on the disk after erasing", message.index);
    }
  });
}

}  // namespace ramen::test::simulation
