#pragma once

#include "gateway/api/streams/stream.hpp"
#include "gateway/http/responder.hpp"
#include "gateway/node/session_context.hpp"
#include "protocol/sse_events.hpp"

namespace ramen {

struct SseOptions {
  sse::Heartbeat heartbeat;
  bool is_chunked;  ///< Many clients show a chunk at once, but wait to fill a buffer from a body that has none.
  bool is_gzipped;
};

/// Serves a device over Server-Sent Events.
void start_sse_stream(StreamHost& host, Handoff handoff, const SessionRequest& request, SseOptions options);

}  // namespace ramen
