#pragma once

#include "gateway/http/responder.hpp"
#include "gateway/net/websocket_reader.hpp"
#include "gateway/transports/session.hpp"

namespace ramen {

/// Serves a device over WebSocket.
void start_device_socket(Worker& worker, Handoff handoff, const Admission& admission, WebSocketOffer offer);

}  // namespace ramen
