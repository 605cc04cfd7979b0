#pragma once

#include "gateway/api/streams/stream.hpp"
#include "gateway/http/responder.hpp"
#include "gateway/net/websocket_reader.hpp"
#include "gateway/node/session_context.hpp"

namespace ramen {

/// Serves a device over WebSocket.
void start_device_socket(StreamHost& host, Handoff handoff, const SessionRequest& request, WebSocketOffer offer);

}  // namespace ramen
