#pragma once

#include <array>
#include <string>
#include <vector>

#include "world.hpp"

namespace ramen::test::simulation {

// Few of each, so that messages often meet.
inline constexpr std::array user_names{"alice", "bob", "carol"};
inline constexpr std::array device_names{"phone", "tablet"};
inline constexpr std::array topic_names{"a", "a/x", "a/y", "b"};

/// A message as its publisher knows it.
struct Published {
  /// It has the time where a UUIDv7 does.
  MessageId id() const {
    const auto time = published_at.time_since_epoch() / std::chrono::milliseconds(1);
    return {static_cast<std::uint64_t>(time) << 16U | 0x7000U, index};
  }

  bool has_fallback() const { return fallback_at != never; }

  /// What its JSON has, and no other's.
  std::string data() const { return fmt::format("<m{}>", index); }

  /// Whether it is addressed so that this one of its users' devices may have it.
  bool matches(std::string_view name) const { return device.empty() || device == name; }

  bool shares_key_with(const Published& other) const {
    return !dedup_key.empty() && dedup_key == other.dedup_key && topic == other.topic;
  }

  bool replaces(const Published& older) const { return accepted_at > older.accepted_at && shares_key_with(older); }

  bool is_sent_before(const Published& other) const {
    return priority != other.priority ? priority < other.priority : accepted_at < other.accepted_at;
  }

  std::size_t index = 0;  ///< Ends its id. Traces show it as `m` and this.
  std::vector<std::string> users;
  std::string device;
  std::string topic;
  std::string dedup_key;
  std::string json;
  Priority priority = Priority::medium;
  Time published_at;
  Time expires_at;
  Time fallback_at = never;
  bool has_default_ttl = false;
  bool once = false;
  bool retain = false;
  Time accepted_time;
  Moment accepted_at = 0;  ///< 0 until it is committed.
  bool damaged = false;
};

/// A publisher's withdrawal of a message, from its topic or from one of its users.
struct Recall {
  const Published* message = nullptr;
  std::string user;
  Moment at = 0;  ///< With `time`, when it was committed.
  Time time = {};
};

/// A message that an ack covers.
struct Acked {
  const Published* message = nullptr;
  bool is_sure = false;  ///< Otherwise it may have left before.
};

/// What the model knows of a fact.
enum class Likelihood : std::uint8_t { no, maybe, yes };

inline Likelihood likelihood(bool must, bool may) {
  return must ? Likelihood::yes : may ? Likelihood::maybe : Likelihood::no;
}

inline Likelihood opposite(Likelihood known) {
  return likelihood(known == Likelihood::no, known != Likelihood::yes);
}

inline bool admits(Likelihood known, bool fact) {
  return known != (fact ? Likelihood::no : Likelihood::yes);
}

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
