#pragma once

#include <string>

#include "gateway/app/worker.hpp"
#include "gateway/http/responder.hpp"
#include "gateway/net/websocket_reader.hpp"

namespace ramen {

/// Someone who may read and post in a room.
struct ChatUser {
  std::string room;
  std::string username;  ///< Empty for one who only reads.
  Principal principal;
  Address address;
};

/// Posts `body`, from a request or a frame. Throws `Error`, or gives it to `done`.
void post_chat(Worker& worker, const ChatUser& user, std::string body, Done<ChatMessage> done);

/// Sends a room's messages over WebSocket, from after `start`, or else from now.
void start_chat_socket(Worker& worker, Handoff handoff, ChatUser user, HistoryQuery start, WebSocketOffer offer);

}  // namespace ramen
