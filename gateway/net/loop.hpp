#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "gateway/base/lifetime.hpp"

namespace boost::asio {
class io_context;
}

namespace ramen {

/// One thread's event loop. Only `post`, `dispatch` and `stop` may be called from other threads.
class Loop {
 public:
  Loop();
  ~Loop();

  /// Returns after `stop`. An exception from a task is logged, and the other tasks go on.
  void run();
  void stop();

  /// Runs `task` after the events that are already waiting. Tasks from one thread run in order.
  void post(std::function<void()> task);

  /// As `post`, except that on the loop's own thread `task` runs at once. It is not for a `Done`.
  void dispatch(std::function<void()> task) { is_current() ? task() : post(std::move(task)); }

  /// Whether the calling thread is running this loop.
  bool is_current() const;

  boost::asio::io_context& context() { return *context_; }

 private:
  std::unique_ptr<boost::asio::io_context> context_;
};

/// Runs a task later. Destroying or restarting it cancels what was set.
class Timer {
 public:
  explicit Timer(Loop& loop);
  ~Timer();

  void start(std::chrono::nanoseconds delay, std::function<void()> task);
  void repeat(std::chrono::nanoseconds period, std::function<void()> task);

 private:
  struct State;
  std::unique_ptr<State> state_;
  Lifetime lifetime_;
};

/// Says when a descriptor, which it does not own, is ready. Each wait gives one call; none follows destruction.
class Watch {
 public:
  class Watcher {
   public:
    virtual void on_readable() = 0;
    virtual void on_writable() {}
    virtual void on_failed() {}

   protected:
    ~Watcher() = default;
  };

  Watch(Loop& loop, int fd, Watcher& watcher);
  ~Watch();

  void wait_readable();
  void wait_writable();

  /// For a socket that is reset, or shut down both ways.
  void wait_failed();

 private:
  struct State;
  std::unique_ptr<State> state_;
  Lifetime lifetime_;
};

}  // namespace ramen
