#pragma once

#include <algorithm>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/limits.hpp"
#include "core/message.hpp"
#include "core/presence.hpp"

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
    while (size() > most_messages || (size() > 1 && bytes_ > most_bytes)) drop(*pop());
  }

  /// For one that is not sent.
  void drop(const Message& message) {
    if (is_about_presence(message)) stale_.emplace(message.topic());
  }

  /// Null if there is none. It is good until the next call of any function.
  const Message* take(Time now) {
    expire(now);
    return (taken_ = size() == 0 ? nullptr : pop()).get();
  }

  void expire(Time now) {
    while (size() > 0 && items_[first_].until <= now) drop(*pop());
  }

  /// The `$presence` topics of which something has been dropped.
  std::set<std::string> take_stale() { return std::exchange(stale_, {}); }
  bool has_stale() const { return !stale_.empty(); }

  std::size_t size() const { return items_.size() - first_; }

 private:
  static constexpr std::size_t most_messages = 1024;
  static constexpr std::size_t most_bytes = mib;

  struct Item {
    std::shared_ptr<const Message> message;
    Time until;
  };

  std::shared_ptr<const Message> pop() {
    auto message = std::move(items_[first_++].message);
    bytes_ -= message->size();
    if (first_ >= size())
      items_.erase(items_.begin(), items_.begin() + static_cast<std::ptrdiff_t>(std::exchange(first_, 0)));
    return message;
  }

  std::vector<Item> items_;
  std::size_t first_ = 0;
  std::size_t bytes_ = 0;
  std::shared_ptr<const Message> taken_;
  std::set<std::string> stale_;
};

}  // namespace ramen
