#pragma once

#include <memory>
#include <mutex>
#include <string>

namespace ramen {

/// A value that SIGHUP may replace. Copies share it, and any thread may use one.
template <class T>
class Reloadable {
 public:
  T get() const {
    const std::scoped_lock lock(state_->mutex);
    return state_->value;
  }

  void set(T value) const {
    const std::scoped_lock lock(state_->mutex);
    state_->value = std::move(value);
  }

 private:
  struct State {
    std::mutex mutex;
    T value;
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

/// Empty if it is not set.
using Secret = Reloadable<std::string>;

}  // namespace ramen
