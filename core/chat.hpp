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

/// An entry of a room's order: a post, what is left of a deleted one, or a deletion.
struct ChatMessage {
  bool is_post() const { return !json.starts_with(R"({"deleted":)"); }
  bool is_deletion() const { return json.starts_with(R"({"deleted":{)"); }

  ChatIndex index = 0;
  MessageId id;
  std::string json;  ///< A post's is the inner object: `message_id`, `username`, `content` and `created_at`.
};

struct ChatPost {
  std::string room;
  std::string username;
  ChatMessage message;          ///< The store gives it its index.
  Publication publication;      ///< The same on the room's topic. It carries the idempotency key.
  std::string client_key = {};  ///< Of its author and its `client_id`, if it has one. The room keeps it with the post.
  bool is_clients = false;      ///< It came with a token, and so counts against its user's share.
  bool chose_room = false;      ///< The token allows any room, so opening this one counts against `--max-user-rooms`.
};

/// Of one post, or of a whole room.
struct ChatDeletion {
  bool is_of_room() const { return remains.id == MessageId(); }

  std::string room;
  ChatMessage remains;  ///< It takes the post's place, so that the id still works.
  ChatMessage entry;    ///< It joins the room's order, so that a member who was away meets it.
  Publication note;     ///< It takes the text out of logs and mailboxes.
  Publication news;     ///< For the devices on the room's topic.
};

/// What passes between a room's members, and is not kept.
struct RoomEvent {
  /// The values go between gateways.
  enum class Kind : std::uint8_t { typing, online, offline };

  std::string room;
  Kind kind = Kind::typing;
  std::string user;
};

/// Says that a user has read a room up to a message.
struct ReadMark {
  std::string room;
  std::string user;
  MessageId id;
};

/// Asks for the rooms that a user has a mark in, and for some others.
struct RoomsQuery {
  std::string user;
  std::vector<std::string> granted;
};

/// A room as one user sees it.
struct RoomSummary {
  std::string room;
  std::size_t unread = 0;
  ChatMessage last = {};  ///< Its last post, whose text is read apart. The index is 0 if it has none.
  std::size_t last_bytes = 0;
};

/// Where a room's posts are. Each function's work grows only with its deletions.
struct RoomOutline {
  std::size_t posts_after(ChatIndex index) const;

  /// 0 if it has none.
  ChatIndex last_post() const;

  // How many entries must be read to meet so many posts: after an index, or back from one.
  std::size_t span_after(ChatIndex index, std::size_t posts) const;
  std::size_t span_until(ChatIndex index, std::size_t posts) const;

  ChatIndex dropped = 0;  ///< The index before its first entry.
  ChatIndex last = 0;
  std::vector<ChatIndex> gone;  ///< The entries that are no posts, in order.
};

/// Asks for the messages next to one, or for the newest.
struct HistoryQuery {
  std::string room;
  std::size_t limit = 50;
  std::optional<MessageId> before;
  std::optional<MessageId> after;
  std::optional<ChatIndex> after_index;
  bool counts_posts = false;   ///< Only they count towards `limit`. The page still has the other entries.
  bool follows = false;        ///< `after_index` is from the room's news, or from an earlier page.
  bool awaits_news = false;    ///< It is answered only once the room, which is being watched, is heard.
  bool is_for_member = false;  ///< It is answered only once the revocations that came before the page are known.
};

/// A store stops reading a page once it has this much, so that no one holds a large page whole.
inline constexpr std::size_t history_slice_bytes = 128 * kib;

/// Room for the longest content and names with every character escaped.
inline std::size_t most_post_bytes(const Limits& limits) {
  return 6 * (limits.chat_bytes + 3 * limits.name_bytes) + kib;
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
