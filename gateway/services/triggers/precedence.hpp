#pragma once

#include <deque>
#include <map>

#include "core/triggers/rule.hpp"
#include "gateway/base/clock.hpp"

namespace ramen {

/// Has the rules that answer one event push in the order of their priorities, though they fetch at the same time.
/// None waits for another for more than half a second.
class Precedence {
 public:
  void expect(const std::string& event_id, const Rule& rule);

  /// The rule has pushed, or will not do so soon.
  void release(const std::string& event_id, const Rule& rule);

  /// Whether a rule of higher priority is still expected. For most events none is.
  bool must_wait(const std::string& event_id, Priority priority) const;

  /// After `must_wait` has said yes: calls `then` when that ends.
  void wait(const std::string& event_id, Priority priority, std::function<void()> then);
  void tick(Instant now);

 private:
  struct Contest {
    bool holds_back(Priority priority) const;
    TextMap<Priority> expected;  ///< By rule.
    std::multimap<Priority, std::function<void()>> waiting;
  };

  static void let_through(Contest& contest);

  TextMap<Contest> contests_;
  std::deque<std::pair<Instant, std::string>> deadlines_;
};

}  // namespace ramen
