#include "gateway/node/session.hpp"

namespace ramen {

void Session::await_start(const Principal& principal) {
  key_use_ = {principal.key, principal.role};
  const Instant now = instant_now();
  if (const Duration left = principal.expires_at - time_now(); left < std::chrono::years(100)) expires_at_ = now + left;
  transport_.set_deadline(now + context_.settings_.request_timeout);
}

void Session::start(const Hello* hello) {
  has_started_ = true;
  transport_.on_opened(hello);
  on_written();
  // Its key may have gone while the connection was on its way to this loop.
  check_key();
}

void Session::on_written() {
  transport_.set_deadline(std::min<Instant>(instant_now() + context_.settings_.heartbeat, expires_at_));
}

void Session::on_due() {
  if (!has_started_) return transport_.end(CloseReason::overloaded);
  if (instant_now() >= expires_at_) return transport_.end(CloseReason::token_expired);
  transport_.send_heartbeat();
  on_written();
}

void Session::check_key() {
  if (const auto ending = context_.access_.ending_of(key_use_)) transport_.end(*ending);
}

}  // namespace ramen
