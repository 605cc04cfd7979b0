#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/chat.hpp"
#include "core/limits.hpp"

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

std::string chat_topic(std::string_view room);

/// Covers every room's.
inline constexpr std::string_view rooms_topic = "chat";

/// Reads `{"content":…}`, from a request or a frame. Throws `Error`.
ChatPost parse_chat_post(std::string_view body, std::string_view room, const ChatAuthor& author, const Limits& limits,
                         MessageId id, Time now);

/// `{"message":{…}}`
std::string chat_answer(const ChatMessage& message);

/// A whole WebSocket frame.
std::string chat_frame(const ChatMessage& message, ChatFrames frames);

/// A piece of `{"messages":[…]}`.
std::string history_piece(const std::vector<ChatMessage>& messages, bool is_first, bool is_last);

}  // namespace ramen
