#include "gateway/services/triggers/pushes.hpp"

#include <algorithm>

#include "gateway/base/clock.hpp"
#include "gateway/base/random.hpp"

namespace ramen {

const Message& Pushes::add(const Action& action, const Payload& payload, const MessageType* type,
                           RetryingPublisher::Sent sent) {
  if (gathered_.empty()) loop_.post(lifetime_.guard([this] { flush(); }));
  const Firing& firing = *action.firing;
  const Rule& rule = *firing.rule;
  const Time now = time_now();
  // What was fetched is new. The event's own data ages, and keeps one id, so that clients can drop a repeat.
  const MessageId id = rule.url ? message_ids().next(now) : firing.id;
  auto& [publication, waiting] = gathered_[{firing.serial, id, action.device, action.app}];
  if (!publication.message) {
    MessageDraft draft;
    draft.payload = payload;
    draft.type = firing.plan.type;
    draft.topic = firing.plan.topic;
    draft.dedup_key = firing.plan.dedup_key;
    draft.device = action.device;
    draft.app = action.app;
    draft.trail = firing.trail;
    draft.priority = rule.priority;
    draft.receipt = rule.receipt;
    draft.once = rule.once;
    draft.fallback_after = rule.fallback_after;
    draft.ttl = rule.ttl;
    draft.has_default_ttl = rule.has_default_ttl;
    if (type) apply_defaults(*type, {rule.gives_priority, rule.gives_dedup}, draft);
    if (draft.ttl <= draft.fallback_after) draft.ttl = rule.ttl;
    if (!rule.url) draft.ttl -= std::max(rule.ttl - (firing.deadline - now), Duration());
    publication.message = make_message(draft, id, now);
  }
  publication.users.insert(publication.users.end(), action.users.begin(), action.users.end());
  waiting.push_back(std::move(sent));
  return *publication.message;
}

void Pushes::flush() {
  for (auto& [key, each] : std::exchange(gathered_, {})) {
    // An event can be taken again, after a lost connection to the store, while it is still being handled.
    auto& users = each.publication.users;
    std::ranges::sort(users);
    users.erase(std::unique(users.begin(), users.end()), users.end());
    publisher_.push(std::move(each.publication), [waiting = std::move(each.waiting)](RetryingPublisher::Ending ending) {
      for (const auto& sent : waiting) sent(ending);
    });
  }
}

}  // namespace ramen
