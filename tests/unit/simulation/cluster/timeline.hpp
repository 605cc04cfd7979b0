#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <vector>

#include "simulation/world.hpp"

namespace ramen::test::simulation::cluster {

using namespace std::chrono_literals;
using Task = std::function<void()>;

/// The faults that a history may have. With none, the checks are at their strictest.
struct Faults {
  bool any() const {
    return slow_links || failed_calls || cut_lines || long_cuts || silent_losses || pauses || kills || takes_back();
  }
  bool takes_back() const { return failovers || data_losses; }

  /// Whether a gateway may go on without hearing a log.
  bool loses_notices() const { return silent_losses || long_cuts || failed_calls || takes_back(); }

  bool slow_links = false;  ///< For longer than `Context::switch_grace`.
  bool failed_calls = false;
  bool cut_lines = false;
  bool long_cuts = false;      ///< For longer than a gateway waits for a deaf log.
  bool silent_losses = false;  ///< Of notices and letters.
  bool pauses = false;
  bool kills = false;
  bool failovers = false;
  bool data_losses = false;
};

/// Runs tasks in the order of their times, and moves the world's clock.
class Timeline {
 public:
  explicit Timeline(World& its_world) : world(its_world), dice(its_world.dice) {}

  void at(Time time, Task task) { tasks_.emplace(std::max(time, world.now), std::move(task)); }
  void after(Duration delay, Task task) { at(world.now + delay, std::move(task)); }

  void run_for(Duration time) {
    constexpr std::size_t most_tasks = 500'000;
    const Time end = world.now + time;
    for (std::size_t count = 0; !tasks_.empty() && tasks_.begin()->first <= end; ++count) {
      require(count < most_tasks, "the gateways never come to rest");
      const auto next = tasks_.extract(tasks_.begin());
      world.now = std::max(world.now, next.key());
      next.mapped()();
    }
    world.now = end;
  }

  /// Runs `task` once every gateway has heard all that is in the logs now. With faults, that is only at rest.
  void when_heard(Task task) {
    if (faults.any() && !has_recovered_) return unheard_.push_back(std::move(task));
    after(500ms, std::move(task));
  }

  void on_recovered() {
    has_recovered_ = true;
    for (Task& task : std::exchange(unheard_, {})) when_heard(std::move(task));
  }

  void clear() { tasks_.clear(); }

  Duration up_to(Duration most) { return Duration(dice.below(static_cast<std::size_t>(most.count()) + 1)); }

  /// As the world's, with the time.
  template <class... Args>
  void note(const char* what, fmt::format_string<Args...> detail, Args&&... args) {
    if (world.traced) fmt::print(stderr, "{:.4f} ", std::chrono::duration<double>(world.now - start).count());
    world.note(what, detail, std::forward<Args>(args)...);
  }

  World& world;
  Dice& dice;
  Faults faults;
  const bool is_quick = dice.one_in(5);  ///< Links and pages are as on a real Redis, so what has a deadline meets it.
  bool is_calm = false;                  ///< The faults have ended.

 private:
  std::multimap<Time, Task> tasks_;
  std::vector<Task> unheard_;
  bool has_recovered_ = false;
};

/// One direction of a connection. It delays each task by itself, and keeps their order.
class Link {
 public:
  explicit Link(Timeline& timeline)
      : timeline_(timeline), usual_(timeline.is_quick ? 1ms : timeline.dice.pick(std::array{1ms, 1ms, 4ms, 20ms})) {}

  void send(Task task) {
    const bool is_slow = timeline_.faults.slow_links && !timeline_.is_calm && timeline_.dice.one_in(40);
    hold_until(timeline_.world.now + 20us + timeline_.up_to(is_slow ? 400ms : usual_));
    timeline_.at(last_, std::move(task));
  }

  void hold_until(Time time) { last_ = std::max(last_, time); }

 private:
  Timeline& timeline_;
  Duration usual_;
  Time last_;
};

/// A gateway's thread, with a wall clock that is a little off.
class Process {
 public:
  Process(Timeline& timeline, Duration skew) : timeline_(timeline), skew_(skew) {}

  Time now() const { return timeline_.world.now + skew_; }
  Duration skew() const { return skew_; }
  bool is_alive() const { return is_alive_; }
  bool is_paused() const { return is_paused_; }

  /// At once, or when it resumes, or never if it has been killed.
  void run(const Task& task) {
    if (is_alive_) is_paused_ ? waiting_.push_back(task) : task();
  }

  void after(Duration delay, Task task) {
    if (is_alive_) timeline_.after(delay, [this, task = std::move(task)] { run(task); });
  }

  void pause(Duration time) {
    if (std::exchange(is_paused_, true)) return;
    timeline_.after(time, [this] {
      is_paused_ = false;
      for (const Task& task : std::exchange(waiting_, {})) run(task);
    });
  }

  void kill() { is_alive_ = false; }

 private:
  Timeline& timeline_;
  Duration skew_;
  bool is_alive_ = true;
  bool is_paused_ = false;
  std::deque<Task> waiting_;
};

}  // namespace ramen::test::simulation::cluster
