#pragma once

#include <string>
#include <vector>

#include "world.hpp"

namespace ramen::test::simulation {

/// A message as its publisher knows it.
struct Published {
  /// Whether it is addressed so that this one of its users' devices may have it.
  bool matches(std::string_view name) const { return device.empty() || device == name; }

  bool replaces(const Published& older) const {
    return accepted_at > older.accepted_at && !dedup_key.empty() && dedup_key == older.dedup_key &&
           topic == older.topic;
  }

  bool is_sent_before(const Published& other) const {
    return priority != other.priority ? priority < other.priority : accepted_at < other.accepted_at;
  }

  std::size_t index = 0;  ///< Its id. Traces show it as `m` and this.
  std::vector<std::string> users;
  std::string device;
  std::string topic;
  std::string dedup_key;
  std::string json;
  Priority priority = Priority::medium;
  Time published_at;
  Time expires_at;
  bool has_default_ttl = false;
  Moment accepted_at = 0;  ///< 0 until it is committed.
  bool damaged = false;
};

/// Counts messages against a mailbox's bounds.
class Room {
 public:
  explicit Room(const Limits& limits) : limits_(limits) {}

  /// Gives whether it still fits, after those added before it.
  bool add(const Published& message) {
    bytes_ += message.json.size();
    return ++messages_ <= limits_.mailbox_messages && bytes_ <= limits_.mailbox_bytes;
  }

 private:
  const Limits& limits_;
  std::size_t messages_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace ramen::test::simulation
