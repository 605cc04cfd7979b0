#pragma once

#include <utility>

namespace ramen {

/// One thread's counted reference. Copying it is not atomic, which keeps fan-out cheap. `T` has a member `references`,
/// and is told `on_unreferenced` when that falls to 0.
template <class T>
class Counted {
 public:
  Counted() = default;
  explicit Counted(T* target) : target_(target) {
    if (target_) ++target_->references;
  }
  Counted(const Counted& other) : Counted(other.target_) {}
  Counted(Counted&& other) noexcept : target_(std::exchange(other.target_, nullptr)) {}
  Counted& operator=(Counted other) noexcept {
    std::swap(target_, other.target_);
    return *this;
  }
  ~Counted() {
    if (target_ && --target_->references == 0) target_->on_unreferenced();
  }

  explicit operator bool() const { return target_ != nullptr; }
  T& operator*() const { return *target_; }
  T* operator->() const { return target_; }

 private:
  T* target_ = nullptr;
};

}  // namespace ramen
