#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/message_id.hpp"
#include "core/quota.hpp"
#include "core/time.hpp"

namespace ramen {

/// In the order of sending. The values are stored.
enum class Priority : std::uint8_t { high, medium, low };
inline constexpr std::array<std::string_view, 3> priority_names{"high", "medium", "low"};

/// A message's place in the one order in which the store accepted all messages. The first is 1.
using Position = std::uint64_t;

/// The texts of a message. An empty one is absent.
struct MessageTexts {
  std::string_view json;  ///< The object that devices receive, encoded once for all of them.
  std::string_view type = {};
  std::string_view topic = {};
  std::string_view dedup_key = {};
  std::string_view device = {};  ///< With `app`, narrows a message to users to the devices that match.
  std::string_view app = {};
  std::string_view trail = {};     ///< See `trail.hpp`.
  std::string_view original = {};  ///< The transistor message that it came as, for that service's subscribers.
};

/// Shared by every mailbox that holds it, and never changed once the store has accepted it.
class Message {
 public:
  explicit Message(const MessageTexts& texts);

  std::string_view json() const { return {texts_.data(), ends_[0]}; }
  std::string_view type() const { return text(1); }
  std::string_view topic() const { return text(2); }
  std::string_view dedup_key() const { return text(3); }
  std::string_view device() const { return text(4); }
  std::string_view app() const { return text(5); }
  std::string_view trail() const { return text(6); }
  std::string_view original() const { return text(7); }
  MessageTexts texts() const { return {json(), type(), topic(), dedup_key(), device(), app(), trail(), original()}; }

  /// The same message as it was before any store had it. Any thread may call this, also while a store has it.
  std::shared_ptr<Message> unstored_copy() const;

  /// Roughly the memory that it takes, its bookkeeping included.
  std::size_t footprint() const { return texts_.size() + 2 * sizeof(Message); }

  MessageId id;
  Position position = 0;
  Time published_at;
  Time expires_at;
  Priority priority = Priority::medium;
  bool receipt = false;
  bool has_default_ttl = false;  ///< Its publisher gave no TTL, so a device that misses it is owed a gap.
  Charge charge;  ///< Its share of the stored bytes.

 private:
  std::string_view text(std::size_t i) const { return {texts_.data() + ends_[i - 1], ends_[i] - ends_[i - 1]}; }

  std::string texts_;  ///< One allocation for all of them: a million messages may be pending.
  std::array<std::uint32_t, 8> ends_{};
};

/// A message and whom it is for.
struct Publication {
  std::shared_ptr<Message> message;
  std::vector<std::string> users;  ///< Without repeats. Empty for a message to a topic.
  std::string idempotency_key;
};

}  // namespace ramen
