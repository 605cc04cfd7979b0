#include "gateway/transports/stream.hpp"

#include "gateway/app/worker.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/base/log.hpp"

namespace ramen {

Stream::Stream(Worker& worker, Handoff& handoff, Transport transport)
    : Connection(worker.connections, std::move(handoff.socket), handoff.account),
      worker_(worker),
      transport_(transport) {
  ++worker_.stats.connections_of(transport_);
}

void Stream::await_start(const Principal& principal) {
  key_use_ = {principal.key, principal.role};
  const Instant now = instant_now();
  if (const Duration left = principal.expires_at - time_now(); left < std::chrono::years(100)) expires_at_ = now + left;
  set_due(now + worker_.settings.request_timeout);
}

void Stream::mark_started() {
  started_ = true;
  mark_written();
  // Its key may have gone while the socket was on its way to this loop.
  on_keys_changed();
}

void Stream::on_keys_changed() {
  if (const auto ending = worker_.gateway.access.ending_of(key_use_)) end(*ending);
}

bool Stream::may_fill() {
  if (!worker_.gateway.budget.is_congested()) return true;
  wait_for_room();
  return false;
}

void Stream::mark_written() {
  if (is_open()) set_due(std::min<Instant>(instant_now() + worker_.settings.heartbeat, expires_at_));
}

void Stream::on_due() {
  if (!started_) return end(CloseReason::overloaded);
  if (instant_now() >= expires_at_) return end(CloseReason::token_expired);
  if (!is_blocked()) send_heartbeat();
  mark_written();
}

void Stream::end(CloseReason reason) {
  if (!is_open()) return;
  send_goodbye(reason);
  conclude(reason);
}

void Stream::reject(const Error& error, const std::string& headers) {
  if (!is_open()) return;
  const Response response = Response::of(error);
  ++worker_.stats.responses[response.status];
  send(response.head(headers + "Connection: close\r\n") + response.body);
  conclude(CloseReason::refused);
}

void Stream::conclude(CloseReason reason) {
  finish(reason);
  worker_.loop.post(lifetime_.guard([this, reason] { on_closed(reason); }));
}

void Stream::on_closed(CloseReason reason) {
  if (std::exchange(ended_, true)) return;
  --worker_.stats.connections_of(transport_);
  ++worker_.stats.closes[static_cast<std::size_t>(reason)];
  log::debug("a {} stream ended: {}", transport_names[static_cast<std::size_t>(transport_)], name_of(reason));
  on_ended(reason);
}

}  // namespace ramen
