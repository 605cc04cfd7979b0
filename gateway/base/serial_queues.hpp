#pragma once

#include <functional>
#include <list>
#include <string>

#include "core/text.hpp"

namespace ramen {

/// Runs the tasks of one name one at a time, in order. It belongs to one loop.
class SerialQueues {
 public:
  /// Each task must lead to one `finish`. False, with nothing run, if too many are waiting.
  bool add(const std::string& name, std::function<void()> task) {
    constexpr std::size_t most_waiting = 1024;
    const auto [waiting, is_first] = by_name_.try_emplace(name);
    if (waiting->second.size() == most_waiting) return false;
    is_first ? task() : waiting->second.push_back(std::move(task));
    return true;
  }

  void finish(const std::string& name) {
    auto& waiting = by_name_.at(name);
    if (waiting.empty()) return void(by_name_.erase(name));
    const auto task = std::move(waiting.front());
    waiting.pop_front();
    task();
  }

 private:
  TextMap<std::list<std::function<void()>>> by_name_;  ///< Those with a task under way, and the tasks that wait.
};

}  // namespace ramen
