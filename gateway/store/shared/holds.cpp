#include "gateway/store/shared/holds.hpp"

#include <algorithm>
#include <list>

#include "core/store_errors.hpp"
#include "core/subscription_cost.hpp"

namespace ramen::shared {
namespace {

/// Nothing else would remove these holds. By then the store may have gone back to a record that has them, so they are
/// taken for strays.
void let_go_later(Context& context, const std::string& user, Subscriptions subscriptions, unsigned failures) {
  constexpr unsigned most_failures = 12;
  if (failures == most_failures) return;
  context.after(std::chrono::seconds(1U << failures), [&context, user, own = std::move(subscriptions), failures] {
    let_go_of_strays(context, user, own, failures + 1);
  });
}

/// `held`, and the dropped topics that its record still names, since it lists messages of them.
std::vector<std::string> with_listed(const TopicSet& held, const DeviceState& state, Time now) {
  std::vector<std::string> topics = held.list();
  for (const auto& list : state.lists) {
    if (!list.topic.empty() && state.lists_expire_at > now && !held.has(list.topic)) topics.push_back(list.topic);
  }
  return topics;
}

}  // namespace

void check_room_for_topics(Context& context, const std::string& user, const std::string& id,
                           const std::vector<StoredDevice>& devices, const TopicSet& topics) {
  if (is_queue(user) || topics.list().empty()) return;
  const Time now = context.host.now();
  DeviceState own;
  std::list<std::vector<std::string>> kept;
  SubscriptionCost others;
  for (const StoredDevice& device : devices) {
    DeviceState state = decode_record(device.record()).state;
    if (device.id == id) {
      own = std::move(state);
      continue;
    }
    for (const auto& topic : kept.emplace_back(with_listed(state.profile.topics, state, now))) others.add(topic);
  }
  const std::size_t cost = others.with(with_listed(topics, own, now));
  if (cost <= others.with(with_listed(own.profile.topics, own, now))) return;
  if (const std::size_t most = user_subscription_bytes(context.limits); cost > most)
    throw subscriptions_pass_share(cost, most, "--max-resident-bytes");
  // A device that only swaps its topics may be coming to empty a full store.
  const bool holds_more = others.with(topics.list()) > others.with(own.profile.topics.list());
  auto refusal = context.storage.refusal_of_subscriptions(cost);
  if (refusal && (holds_more || refusal->cause != Cause::store_full)) throw std::move(*refusal);
}

void renew_holds(Context& context, const std::string& user, Subscriptions& subscriptions, Safety safety,
                 const Join& join) {
  for (Subscription& each : subscriptions) {
    if (is_queue(user)) context.storage.hold(queues_log(each.topic), user, each.hold.token, safety, join.step());
    join.add();
    context.storage.hold(topic_log(each.topic), user, each.hold.token, safety,
                         [&each, join](const Result<Position>& born) {
                           if (born) each.hold.born = *born;
                           join.finish(born);
                         });
  }
}

/// They are tried again together, since each look at the user's records is a conflict for the others.
void let_go(Context& context, const std::string& user, const Subscriptions& subscriptions, unsigned failures) {
  if (subscriptions.empty()) return;
  Subscriptions all = subscriptions;
  for (Subscription& each : all) each.log.reset();
  const Join join([&context, user, all = std::move(all), failures](const std::optional<Error>& error) {
    if (error) let_go_later(context, user, all, failures);
  });
  for (const Subscription& each : subscriptions) {
    context.storage.unhold(topic_log(each.topic), user, each.hold.token, join.step());
    if (is_queue(user)) context.storage.unhold(queues_log(each.topic), user, each.hold.token, join.step());
  }
  join.finish();
}

void let_go_of_strays(Context& context, const std::string& user, Subscriptions subscriptions, unsigned failures) {
  if (subscriptions.empty()) return;
  for (Subscription& each : subscriptions) each.log.reset();
  auto on_read = [&context, user, strays = std::move(subscriptions), failures](const Result<Snapshot>& read) mutable {
    if (!read) return let_go_later(context, user, std::move(strays), failures);
    const auto keep_recorded = [&] {
      for (const StoredDevice& device : read->devices) {
        const DeviceRecord record = decode_record(device.record());
        std::erase_if(strays, [&record](const Subscription& each) {
          return std::ranges::count(record.holds, each.hold.token, &Hold::token) > 0 ||
                 std::ranges::count(record.kept_holds, each.hold.token, &KeptHold::token) > 0;
        });
      }
    };
    if (!log::contain(keep_recorded) || strays.empty()) return;
    // An empty save turns away an earlier one that is still on its way, and waits for the replica, so that a failover
    // brings back no record that has them. But it leaves no trace of a user who has no log, so that takes a long wait.
    constexpr unsigned two_minutes = 7;
    if (read->head.born == 0 && failures <= two_minutes)
      return let_go_later(context, user, std::move(strays), two_minutes);
    LogSave save{user_log(user), read->head.version};
    save.safety = Safety::replica;
    context.storage.save(save, [&context, user, strays, failures](const Result<Saved>& saved) {
      if (!saved) return let_go_later(context, user, strays, failures);
      if (!saved->is_saved()) return let_go_of_strays(context, user, strays, failures);
      let_go(context, user, strays, failures);
    });
  };
  read_log(context, user_log(user), summary_only, 0, std::move(on_read));
}

}  // namespace ramen::shared
