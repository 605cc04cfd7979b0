#include "gateway/store/shared/topic_switch.hpp"

#include <algorithm>
#include <set>

#include "core/store_errors.hpp"
#include "core/subscription_cost.hpp"

namespace ramen::shared {
namespace {

bool has_topic(const TopicSet& topics, const std::string& topic) {
  return std::ranges::binary_search(topics.list(), topic);
}

}  // namespace

void check_room_for_topics(Context& context, const std::string& user, const std::string& id,
                           const std::vector<StoredDevice>& devices, const TopicSet& topics) {
  if (is_queue(user) || topics.list().empty()) return;
  TopicSet before;
  std::list<TopicSet> kept;
  SubscriptionCost others;
  for (const StoredDevice& device : devices) {
    TopicSet& held = device.id == id ? before : kept.emplace_back();
    held = decode_record(device.record()).state.profile.topics;
    if (device.id == id) continue;
    for (const auto& topic : held.list()) others.add(topic);
  }
  const std::size_t cost = others.with(topics);
  if (cost <= others.with(before)) return;
  if (const std::size_t most = user_subscription_bytes(context.limits); cost > most)
    throw subscriptions_pass_share(cost, most, "--max-resident-bytes");
  if (auto full = context.storage.refusal_of_subscriptions(cost)) throw std::move(*full);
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

void let_go(Context& context, const std::string& user, const Subscriptions& subscriptions) {
  for (const Subscription& each : subscriptions) {
    context.storage.unhold(topic_log(each.topic), user, each.hold.token);
    if (is_queue(user)) context.storage.unhold(queues_log(each.topic), user, each.hold.token);
  }
}

void let_go_of_strays(Context& context, const std::string& user, Subscriptions subscriptions) {
  if (subscriptions.empty()) return;
  for (Subscription& each : subscriptions) each.log.reset();
  auto on_read = [&context, user, strays = std::move(subscriptions)](const Result<Snapshot>& read) mutable {
    if (!read) return;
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
    // A failover must not bring back a record that has them, so an empty save waits for the replica.
    LogSave save{user_log(user), read->head.version};
    save.safety = Safety::replica;
    context.storage.save(save, [&context, user, strays](const Result<Saved>& saved) {
      if (saved) saved->is_saved() ? let_go(context, user, strays) : let_go_of_strays(context, user, strays);
    });
  };
  read_log(context, user_log(user), summary_only, 0, std::move(on_read));
}

TopicSwitch::~TopicSwitch() {
  let_go(context_, user_, added_);
}

void TopicSwitch::prepare(const TopicSet& before, const TopicSet& after, Done<Nothing> done) {
  for (const auto& topic : after.list()) {
    if (!has_topic(before, topic)) added_.push_back({topic, {context_.random(), 0}, logs_.listen(topic_log(topic))});
  }
  for (const auto& topic : before.list()) {
    const auto overlaps = [&topic](const Subscription& each) { return overlap(each.topic, topic); };
    if (std::ranges::any_of(added_, overlaps)) left_.push_back(logs_.listen(topic_log(topic)));
    if (!has_topic(after, topic)) dropped_.push_back(logs_.listen(topic_log(topic)));
  }
  // Nothing later would show that the last notice of a log that it drops was lost.
  hold_overlapping([this, done = std::move(done)](const Result<Nothing>& held) {
    if (!held) return done(held);
    const Join heard = join_for(done);
    for (const auto& log : dropped_) logs_.confirm(log, lifetime_.guard(heard.step()));
    heard.finish();
  });
}

void TopicSwitch::hold_overlapping(const Done<Nothing>& done) {
  if (added_.empty()) return context_.answer_soon<Nothing>(lifetime_.guard(done), Nothing());
  if (left_.empty()) return hold_added(done);

  const Done<Nothing> after_grace = [this, done](const Result<Nothing>& held) {
    held ? context_.after(Context::switch_grace, lifetime_.guard([done] { done(Nothing()); })) : done(held);
  };
  hold_added(after_grace);
}

void TopicSwitch::hold_added(const Done<Nothing>& done) {
  const Join opened([this, done](const std::optional<Error>& error) {
    if (error) return done(*error);
    const Join held = join_for(done);
    renew_holds(context_, user_, added_, Safety::replica, held);
    held.finish();
  });
  added_copies_.resize(added_.size());
  for (std::size_t i = 0; i < added_.size(); ++i) {
    const auto overlaps = [&](const auto& log) { return overlap(subject_of(log->name), added_[i].topic); };
    open(added_[i].log, std::ranges::any_of(left_, overlaps), added_copies_[i], opened);
  }
  left_copies_.resize(left_.size());
  for (std::size_t i = 0; i < left_.size(); ++i) open(left_[i], true, left_copies_[i], opened);
  opened.finish();
}

void TopicSwitch::open(const LiveLogs::Ref& log, bool reads_all, LiveLogs::CopyRef& copy, const Join& join) {
  join.add();
  logs_.open(log, reads_all ? std::optional<Position>(0) : std::nullopt,
             lifetime_.guard([&copy, join](const Result<LiveLogs::CopyRef>& opened) {
               if (opened) copy = *opened;
               join.finish(opened);
             }));
}

bool TopicSwitch::is_live() const {
  return std::ranges::all_of(added_, [](const Subscription& each) { return each.log->has_heard(0); });
}

void TopicSwitch::finish(HeldDevice& held) {
  const TopicSet& topics = held.device->loaded->profile.topics;
  const Time now = context_.host.now();
  for (std::size_t i = 0; i < added_.size(); ++i) {
    added_[i].hold.made_at = now;
    Entries missed;
    for (std::size_t each = 0; each < left_.size() && has_topic(topics, added_[i].topic); ++each) {
      const std::string_view topic = subject_of(left_[each]->name);
      if (!overlap(topic, added_[i].topic)) continue;
      const Hold& hold = std::ranges::find(held.subscriptions, topic, &Subscription::topic)->hold;
      const LeftLog left{topic, hold, &left_copies_[each]->saved, &left_copies_[each]->entries};
      std::ranges::move(missed_in_switch(left, added_copies_[i]->entries, is_internal(user_), now),
                        std::back_inserter(missed));
    }
    std::ranges::sort(missed, {}, [](const auto& message) { return message->position; });
    context_.sharing.add_missed(*held.device, added_[i].topic, missed, held.backlog, now);
  }

  given_ = added_;
  Subscriptions kept;
  for (Subscriptions* all : {&held.subscriptions, &added_}) {
    for (Subscription& each : std::exchange(*all, {})) {
      const bool is_kept = has_topic(topics, each.topic);
      if (!is_kept) each.log.reset();
      (is_kept ? kept : held.dropped).push_back(std::move(each));
    }
  }
  std::ranges::sort(kept, {}, &Subscription::topic);
  held.subscriptions = std::move(kept);
}

}  // namespace ramen::shared
