#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "core/limits.hpp"
#include "core/message.hpp"

namespace ramen {

/// The volatile messages that wait for one connection's next write. Whatever does not fit, or waits long, is dropped.
class VolatileQueue {
 public:
  static constexpr Duration longest_wait = std::chrono::seconds(5);

  /// The oldest make room.
  void push(std::shared_ptr<const Message> message, Time now) {
    const Time until = now + std::min(longest_wait, message->expires_at - message->published_at);
    bytes_ += message->size();
    items_.push_back({std::move(message), until});
    while (size() > most_messages || (size() > 1 && bytes_ > most_bytes)) pop();
  }

  /// Null if there is none. It is good until the next call of any function.
  const Message* take(Time now) {
    expire(now);
    if (size() == 0) return nullptr;
    taken_ = items_[first_].message;
    pop();
    return taken_.get();
  }

  void expire(Time now) {
    while (size() > 0 && items_[first_].until <= now) pop();
  }

  std::size_t size() const { return items_.size() - first_; }

 private:
  static constexpr std::size_t most_messages = 1024;
  static constexpr std::size_t most_bytes = mib;

  struct Item {
    std::shared_ptr<const Message> message;
    Time until;
  };

  void pop() {
    bytes_ -= std::exchange(items_[first_++].message, nullptr)->size();
    if (first_ < size()) return;
    items_.erase(items_.begin(), items_.begin() + static_cast<std::ptrdiff_t>(std::exchange(first_, 0)));
  }

  std::vector<Item> items_;
  std::size_t first_ = 0;
  std::size_t bytes_ = 0;
  std::shared_ptr<const Message> taken_;
};

}  // namespace ramen
