#pragma once

#include <memory>
#include <string>

#include "core/limits.hpp"
#include "core/message.hpp"

namespace ramen {

struct Payload {
  std::string bytes;
  bool is_json = true;  ///< And so on one line.
};

/// Bytes from elsewhere, which are JSON if they can be read as JSON.
Payload payload_from(std::string_view bytes, const Limits& limits);

/// The payload of the object that devices receive.
Payload payload_in(std::string_view message_json);

/// Its `from`, or nothing.
std::string sender_in(std::string_view message_json);

/// Throws a 413 that names `field`.
void check_payload_size(std::string_view field, std::size_t bytes, const Limits& limits);

/// A message before it has an id. An empty text is absent.
struct MessageDraft {
  Payload payload;
  std::string type;
  std::string topic;
  std::string dedup_key;
  std::string device;
  std::string app;
  std::string trail;
  std::string original;
  Priority priority = Priority::medium;
  Duration ttl = default_ttl;
  bool receipt = false;
  bool has_default_ttl = true;  ///< No publisher chose `ttl`, so a device that misses the message is owed a gap.
  bool once = false;
  Duration fallback_after{};  ///< Zero for none.
  bool retain = false;
  bool is_volatile = false;
  std::string from = {};  ///< The user who published it, if a client did.
};

/// Encodes the object that devices receive.
std::shared_ptr<Message> make_message(const MessageDraft& draft, MessageId id, Time now);

/// The draft that gives `message` again, with the TTL that it has left.
MessageDraft draft_of(const Message& message, Time now);

/// What all of its readers are sent alike, on WebSocket and SSE: its JSON after the opening brace.
inline std::string_view shared_part(const Message& message) {
  return message.json().substr(1);
}

}  // namespace ramen
