#pragma once

#include <map>

#include "gateway/services/triggers/action.hpp"

namespace ramen {

class ActionRunner;

/// The actions that have passed the throttle and not ended, of all rules. It keeps an older from replacing a newer.
class PendingActions {
 public:
  struct Pending {
    const ActionRunner* owner;
    Action action;
    bool has_answer = false;
    bool is_superseded = false;
  };
  using Handle = std::multimap<std::string, Pending>::iterator;

  Handle add(const ActionRunner& owner, Action action);
  Action remove(Handle pending) { return std::move(by_subject_.extract(pending).mapped().action); }
  void remove_all(const ActionRunner& owner);

  /// Whether a later action that would stand in for it has begun.
  bool has_successor(Handle pending) const;

  /// Notes that the action has its payload, and gives whether it may push. No action that it stands in for then may.
  bool answer(Handle pending);

 private:
  std::multimap<std::string, Pending> by_subject_;  ///< By user, topic and subject.
};

}  // namespace ramen
