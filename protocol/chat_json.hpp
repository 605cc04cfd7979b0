#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/chat.hpp"
#include "core/limits.hpp"
#include "core/topic.hpp"

namespace ramen {

/// How a room's messages are framed on its WebSocket.
enum class ChatFrames : std::uint8_t {
  json,     ///< Text frames of `{"message":{…}}`.
  android,  ///< Binary frames with the fields at the top level, for the pepperchat Android app.
};

struct ChatAuthor {
  std::string username;
  std::string display_name;  ///< Empty if there is none.
};

/// Reads `{"content":…}`, from a request or a frame. Throws `Error`.
ChatPost parse_chat_post(std::string_view body, std::string_view room, const ChatAuthor& author, const Limits& limits,
                         MessageId id, Time now);

/// A message for the devices on the room's topic. `data` is JSON.
Publication on_rooms_topic(std::string_view room, std::string_view type, std::string data, MessageId id, Time now);

/// The same post under another id.
ChatMessage with_id(ChatMessage post, const MessageId& id);

/// Of a post, or of what is left of one.
std::string author_of(const ChatMessage& post);

/// Its `ChatPost::client_key`; empty for an entry that has none.
std::string client_key_of(const ChatMessage& entry);

/// None unless the frame is `{"typing":…}`. Throws `Error`.
std::optional<bool> read_typing_frame(std::string_view text, const Limits& limits);

/// `{"message":{…}}`
std::string chat_answer(const ChatMessage& message);

// Whole WebSocket frames. All but a post's are only for the sockets that ask for events.

/// Empty for what is left of a deleted post.
std::string chat_frame(const ChatMessage& message, ChatFrames frames);
std::string event_frame(const RoomEvent& event);
std::string cleared_frame(std::string_view room);
std::string stale_presence_frame();

/// Writes `{"messages":[…]}` a piece at a time, with the posts alone.
class HistoryWriter {
 public:
  /// It is never empty.
  std::string piece(const std::vector<ChatMessage>& messages, bool is_last);

 private:
  bool has_started_ = false;
  bool has_posts_ = false;
};

std::string unread_answer(std::size_t unread);
std::string rooms_answer(const std::vector<RoomSummary>& rooms, bool has_more);

}  // namespace ramen
