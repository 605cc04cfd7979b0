#pragma once

#include "gateway/api/streams/stream.hpp"
#include "gateway/http/responder.hpp"
#include "gateway/net/websocket_reader.hpp"
#include "gateway/node/chat.hpp"

namespace ramen {

/// Sends a room's messages over WebSocket, from after `start`, or else from now.
void start_chat_socket(StreamHost& host, Chat& chat, Handoff handoff, ChatUser user, HistoryQuery start,
                       bool hears_events, WebSocketOffer offer);

}  // namespace ramen
