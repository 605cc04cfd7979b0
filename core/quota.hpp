#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

namespace ramen {

/// How much of something all threads together are using.
class Quota {
 public:
  /// What is used of it is used of `whole` too.
  explicit Quota(Quota* whole) : whole_(whole) {}
  Quota() = default;

  std::size_t used() const { return used_.load(std::memory_order_acquire); }

 private:
  friend class Charge;

  void add(std::size_t amount) {
    // This one comes last: once nothing of it is used, another thread may destroy it.
    if (whole_) whole_->add(amount);
    used_.fetch_add(amount, std::memory_order_release);
  }

  Quota* whole_ = nullptr;
  std::atomic<std::size_t> used_ = 0;
};

/// A part of a `Quota`, given back on destruction. The quota must outlive it.
class Charge {
 public:
  Charge() = default;
  Charge(Quota& quota, std::size_t amount) : quota_(&quota) { resize(amount); }
  Charge(Charge&& other) noexcept : quota_(other.quota_), amount_(std::exchange(other.amount_, 0)) {}
  Charge& operator=(Charge&& other) noexcept {
    std::swap(quota_, other.quota_);
    std::swap(amount_, other.amount_);
    return *this;
  }
  ~Charge() { resize(0); }

  std::size_t amount() const { return amount_; }

  void resize(std::size_t amount) {
    // Unsigned arithmetic wraps, so adding the difference also shrinks.
    if (amount != amount_) quota_->add(amount - amount_);
    amount_ = amount;
  }

 private:
  Quota* quota_ = nullptr;
  std::size_t amount_ = 0;
};

}  // namespace ramen
