#include "gateway/store/shared/topic_switch.hpp"

#include <algorithm>

namespace ramen::shared {

TopicSwitch::~TopicSwitch() {
  let_go(context_, user_, added_);
}

void TopicSwitch::prepare(const TopicSet& before, const NewTopics& changed, Done<Nothing> done) {
  const TopicSet& after = changed.all;
  for (const auto& topic : after.list()) {
    if (!before.has(topic)) added_.push_back({topic, {context_.random(), 0}, logs_.listen(topic_log(topic))});
  }
  for (const auto& topic : before.list()) {
    const auto overlaps = [&topic](const Subscription& each) { return overlap(each.topic, topic); };
    if (std::ranges::any_of(added_, overlaps)) left_.push_back(logs_.listen(topic_log(topic)));
    if (!after.has(topic)) dropped_.push_back(logs_.listen(topic_log(topic)));
  }
  const Join ready = join_for(std::move(done));
  gains_.read(changed, ready);
  // Nothing later would show that the last notice of a log that it drops was lost.
  hold_overlapping([this, ready](const Result<Nothing>& held) {
    for (std::size_t i = 0; held && i < dropped_.size(); ++i) logs_.confirm(dropped_[i], lifetime_.guard(ready.step()));
    ready.finish(held);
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
  return gains_.is_live() &&
         std::ranges::all_of(added_, [](const Subscription& each) { return each.log->has_heard(0); });
}

void TopicSwitch::finish(HeldDevice& held) {
  const TopicSet& topics = held.device->loaded->profile.topics;
  const Time now = context_.host.now();
  for (std::size_t i = 0; i < added_.size(); ++i) {
    added_[i].hold.made_at = now;
    added_[i].hold.made_after = context_.storage.highest_position();
    Entries missed;
    for (std::size_t each = 0; each < left_.size() && topics.has(added_[i].topic); ++each) {
      const std::string_view topic = subject_of(left_[each]->name);
      if (!overlap(topic, added_[i].topic)) continue;
      const Hold& hold = std::ranges::find(held.subscriptions, topic, &Subscription::topic)->hold;
      const LeftLog left{topic, hold, &left_copies_[each]->saved, &left_copies_[each]->entries};
      std::ranges::move(
          missed_in_switch(left, added_copies_[i]->saved, added_copies_[i]->entries, is_internal(user_), now),
          std::back_inserter(missed));
    }
    std::ranges::sort(missed, {}, [](const auto& message) { return message->position; });
    context_.sharing.add_missed(*held.device, added_[i].topic, missed, held.backlog, now);
  }

  given_ = added_;
  Subscriptions kept;
  for (Subscriptions* all : {&held.subscriptions, &added_}) {
    for (Subscription& each : std::exchange(*all, {})) {
      const bool is_kept = topics.has(each.topic);
      if (!is_kept) held.add_left(std::move(each.log));
      (is_kept ? kept : held.dropped).push_back(std::move(each));
    }
  }
  std::ranges::sort(kept, {}, &Subscription::topic);
  held.subscriptions = std::move(kept);
  gains_.give(held);
}

}  // namespace ramen::shared
