#include "gateway/net/loop.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <utility>

#include "gateway/base/clock.hpp"
#include "gateway/base/log.hpp"

namespace ramen {

namespace asio = boost::asio;
using Executor = asio::io_context::executor_type;
using boost::system::error_code;

Loop::Loop() : context_(std::make_unique<asio::io_context>(1)) {}
Loop::~Loop() = default;

void Loop::run() {
  const auto work = asio::make_work_guard(*context_);
  while (!log::contain([this] { context_->run(); })) {
  }
}

void Loop::stop() {
  context_->stop();
}

void Loop::post(std::function<void()> task) {
  asio::post(*context_, std::move(task));
}

bool Loop::is_current() const {
  return context_->get_executor().running_in_this_thread();
}

struct Timer::State {
  explicit State(Loop& loop) : timer(loop.context()) {}

  asio::basic_waitable_timer<Instant::clock, asio::wait_traits<Instant::clock>, Executor> timer;
};

Timer::Timer(Loop& loop) : state_(std::make_unique<State>(loop)) {}
Timer::~Timer() = default;

void Timer::start(std::chrono::nanoseconds delay, std::function<void()> task) {
  // Asio cannot cancel a wait that has ended and is queued.
  lifetime_.cancel();
  state_->timer.expires_after(delay);
  state_->timer.async_wait(lifetime_.guard([task = std::move(task)](error_code) { task(); }));
}

void Timer::repeat(std::chrono::nanoseconds period, std::function<void()> task) {
  start(period, [this, period, task = std::move(task)] {
    repeat(period, task);
    task();
  });
}

struct Watch::State {
  State(Loop& loop, int fd, Watcher& owner) : descriptor(loop.context(), fd), watcher(owner) {}

  asio::posix::basic_stream_descriptor<Executor> descriptor;
  Watcher& watcher;
  bool reading = false;
  bool writing = false;
};

Watch::Watch(Loop& loop, int fd, Watcher& watcher) : state_(std::make_unique<State>(loop, fd, watcher)) {}

Watch::~Watch() {
  state_->descriptor.release();
}

void Watch::wait_readable() {
  if (std::exchange(state_->reading, true)) return;
  state_->descriptor.async_wait(asio::posix::descriptor_base::wait_read, lifetime_.guard([this](error_code) {
    state_->reading = false;
    state_->watcher.on_readable();
  }));
}

void Watch::wait_writable() {
  if (std::exchange(state_->writing, true)) return;
  state_->descriptor.async_wait(asio::posix::descriptor_base::wait_write, lifetime_.guard([this](error_code) {
    state_->writing = false;
    state_->watcher.on_writable();
  }));
}

void Watch::wait_failed() {
  state_->descriptor.async_wait(asio::posix::descriptor_base::wait_error,
                                lifetime_.guard([this](error_code) { state_->watcher.on_failed(); }));
}

}  // namespace ramen
