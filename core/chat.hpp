#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/limits.hpp"
#include "core/message.hpp"

namespace ramen {

/// A chat message's place in its room's order. The first is 1, and none is skipped.
using ChatIndex = std::uint64_t;

struct ChatMessage {
  ChatIndex index = 0;
  MessageId id;
  std::string json;  ///< The inner object: `message_id`, `username`, `content` and `created_at`.
};

struct ChatPost {
  std::string room;
  std::string username;
  ChatMessage message;      ///< The store gives it its index.
  Publication publication;  ///< The same on the room's topic. It carries the idempotency key.
  bool is_clients = false;  ///< It came with a token, and so counts against its user's share.
  bool chose_room = false;  ///< The token allows any room, so opening this one counts against `--max-user-rooms`.
};

/// Asks for the messages next to one, or for the newest.
struct HistoryQuery {
  std::string room;
  std::size_t limit = 50;
  std::optional<MessageId> before;
  std::optional<MessageId> after;
  std::optional<ChatIndex> after_index;
};

/// A store stops reading a page once it has this much, so that no one holds a large page whole.
inline constexpr std::size_t history_slice_bytes = 128 * kib;

/// Room for the longest content and names with every character escaped.
inline std::size_t most_post_bytes(const Limits& limits) {
  return 6 * (limits.chat_bytes + 2 * limits.name_bytes) + kib;
}

inline std::size_t most_slice_bytes(const Limits& limits) {
  return history_slice_bytes + most_post_bytes(limits);
}

/// The start of what was asked for.
struct HistoryPage {
  ChatIndex reached() const { return after + messages.size(); }

  ChatIndex after = 0;                ///< The index before the first of `messages`.
  std::vector<ChatMessage> messages;  ///< Oldest first.
  ChatIndex last = 0;                 ///< Where what was asked for ends.
};

}  // namespace ramen
