#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/error.hpp"

namespace ramen {

/// Waits for several asynchronous steps, on one loop. Copies share the count.
class Join {
 public:
  /// `done` gets the first error of any step, from within the last `finish`. Whoever makes a `Join` holds one step, and
  /// finishes it after adding the others.
  explicit Join(std::function<void(const std::optional<Error>&)> done)
      : state_(std::make_shared<State>(State{std::move(done)})) {}

  void add() const { ++state_->open; }

  void finish() const {
    if (--state_->open == 0) state_->done(state_->error);
  }

  template <class T>
  void finish(const Result<T>& result) const {
    if (!result && !state_->error) state_->error = result.error();
    finish();
  }

  /// Adds a step, and gives the callback that finishes it.
  auto step() const {
    add();
    return [join = *this](const auto& result) { join.finish(result); };
  }

 private:
  struct State {
    std::function<void(const std::optional<Error>&)> done;
    std::size_t open = 1;
    std::optional<Error> error = {};
  };

  std::shared_ptr<State> state_;
};

}  // namespace ramen
