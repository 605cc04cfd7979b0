#pragma once

#include "gateway/http/responder.hpp"
#include "gateway/transports/session.hpp"
#include "protocol/sse_events.hpp"

namespace ramen {

struct SseOptions {
  sse::Heartbeat heartbeat;
  bool is_chunked;  ///< Many clients show a chunk at once, but wait to fill a buffer from a body that has none.
};

/// Serves a device over Server-Sent Events.
void start_sse_stream(Worker& worker, Handoff handoff, const Admission& admission, SseOptions options);

}  // namespace ramen
