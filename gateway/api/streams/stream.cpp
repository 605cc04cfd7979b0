#include "gateway/api/streams/stream.hpp"

namespace ramen {

Stream::Stream(StreamHost& host, Handoff& handoff, StreamKind kind)
    : Connection(host.connections, std::move(handoff.socket), handoff.account), host_(host), kind_(kind) {
  ++host_.stats.streams_of(kind_);
}

void Stream::set_deadline(Instant due) {
  if (is_open()) set_due(due);
}

void Stream::send_heartbeat() {
  if (!is_blocked()) send(heartbeat());
}

void Stream::end(CloseReason reason) {
  if (!is_open()) return;
  send_goodbye(reason);
  conclude(reason);
}

void Stream::reject(const Error& error, const std::string& headers) {
  if (!is_open()) return;
  const Response response = Response::of(error);
  ++host_.stats.http.responses[response.status];
  send(response.head(headers + "Connection: close\r\n") + response.body);
  conclude(CloseReason::refused);
}

/// The socket lingers for the peer to read the goodbye, and the session does not wait for that.
void Stream::conclude(CloseReason reason) {
  finish(reason);
  host_.loop.post(lifetime_.guard([this, reason] { on_closed(reason); }));
}

void Stream::on_closed(CloseReason reason) {
  if (std::exchange(has_ended_, true)) return;
  --host_.stats.streams_of(kind_);
  ++host_.stats.closes_for(reason);
  log::debug("a {} stream ended: {}", stream_kind_names[static_cast<std::size_t>(kind_)], name_of(reason));
  on_ended(reason);
}

}  // namespace ramen
