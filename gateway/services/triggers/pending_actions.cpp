#include "gateway/services/triggers/pending_actions.hpp"

#include <algorithm>

#include "gateway/services/triggers/action_runner.hpp"

namespace ramen {
namespace {

bool reaches_all_of(const Action& wide, const Action& narrow) {
  return (wide.device.empty() || wide.device == narrow.device) && (wide.app.empty() || wide.app == narrow.app);
}

/// What was meant to wait for a user's first device gives way to what is meant for that device.
bool stands_in_for(const Action& later, const Action& earlier) {
  return later.firing->serial > earlier.firing->serial &&
         (reaches_all_of(later, earlier) || (earlier.found_no_device && reaches_all_of(earlier, later)));
}

}  // namespace

PendingActions::Handle PendingActions::add(const ActionRunner& owner, Action action) {
  const Firing& firing = *action.firing;
  std::string key = firing.subject.empty() ? "" : joined_key({action.user(), firing.plan.topic, firing.subject});
  return by_subject_.emplace(std::move(key), Pending{&owner, std::move(action)});
}

void PendingActions::remove_all(const ActionRunner& owner) {
  std::erase_if(by_subject_, [&owner](const auto& each) { return each.second.owner == &owner; });
}

bool PendingActions::has_successor(Handle pending) const {
  if (pending->first.empty()) return false;
  const auto [first, last] = by_subject_.equal_range(pending->first);
  return pending->second.is_superseded || std::any_of(first, last, [pending](const auto& other) {
           return stands_in_for(other.second.action, pending->second.action);
         });
}

bool PendingActions::answer(Handle pending) {
  if (pending->first.empty()) return true;
  Pending& own = pending->second;
  own.has_answer = true;
  for (auto [each, last] = by_subject_.equal_range(pending->first); each != last; ++each) {
    Pending& other = each->second;
    if (stands_in_for(own.action, other.action)) other.is_superseded = true;
    if (other.has_answer && stands_in_for(other.action, own.action)) own.is_superseded = true;
  }
  return !own.is_superseded;
}

}  // namespace ramen
