#pragma once

#include <functional>
#include <list>
#include <string>

#include "core/text.hpp"

namespace ramen {

/// Runs the tasks of one name one at a time, in order. It belongs to one loop.
class SerialQueues {
 public:
  /// Each task must lead to one `finish`. One that `is_urgent` goes ahead of those that are not. False, with nothing
  /// run, if too many of its kind are waiting.
  bool add(const std::string& name, std::function<void()> task, bool is_urgent = false) {
    constexpr std::size_t most_waiting = 1024;
    const auto [found, is_first] = by_name_.try_emplace(name);
    Tasks& waiting = is_urgent ? found->second.urgent : found->second.others;
    if (waiting.size() == most_waiting) return false;
    is_first ? task() : waiting.push_back(std::move(task));
    return true;
  }

  void finish(const std::string& name) {
    auto& [urgent, others] = by_name_.at(name);
    Tasks& waiting = urgent.empty() ? others : urgent;
    if (waiting.empty()) return void(by_name_.erase(name));
    const auto task = std::move(waiting.front());
    waiting.pop_front();
    task();
  }

 private:
  using Tasks = std::list<std::function<void()>>;
  struct Waiting {
    Tasks urgent;
    Tasks others;
  };

  TextMap<Waiting> by_name_;  ///< Those with a task under way, and the tasks that wait.
};

}  // namespace ramen
