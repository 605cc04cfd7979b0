#pragma once

#include "gateway/api/streams/stream.hpp"
#include "gateway/http/responder.hpp"
#include "gateway/net/websocket_reader.hpp"
#include "gateway/node/session_context.hpp"

namespace ramen {

struct SocketOptions {
  WebSocketOffer offer;
  bool takes_binary;  ///< Without permessage-deflate, it may be sent deflated messages as binary frames.
};

/// Serves a device over WebSocket.
void start_device_socket(StreamHost& host, Handoff handoff, const SessionRequest& request, SocketOptions options);

}  // namespace ramen
