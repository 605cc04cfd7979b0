#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/message.hpp"
#include "core/text.hpp"
#include "core/time.hpp"
#include "protocol/message_json.hpp"

namespace ramen {

class Schema;

/// The defaults of the messages that have one `type`, and what their data must fit.
struct MessageType {
  std::optional<Priority> priority = {};
  std::optional<Duration> ttl = {};
  std::string dedup_key = {};  ///< The type's name, for `dedup = true`.
  bool retain = false;
  std::shared_ptr<const Schema> schema = {};
};

/// By name.
using MessageTypes = TextMap<MessageType>;

/// Null if it has no such type. `types` may be null too.
const MessageType* find_type(const MessageTypes* types, std::string_view name);

/// Which of a draft's fields its publisher has set. Whether it has set the TTL, the draft says itself.
struct GivenFields {
  bool priority = false;
  bool dedup = false;
  bool retain = false;
};

/// Fills what the publisher has left out, where that fits.
void apply_defaults(const MessageType& type, GivenFields given, MessageDraft& draft);

/// Holds the payloads of one request to their types' schemas.
class DataCheck {
 public:
  /// Throws a 400.
  void check(const MessageType& type, const Payload& payload);

 private:
  std::chrono::nanoseconds spare_time_ = std::chrono::milliseconds(200);  ///< See `Schema::check`.
};

}  // namespace ramen
