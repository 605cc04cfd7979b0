#include "gateway/node/session.hpp"

#include "core/assert.hpp"
#include "core/internal_users.hpp"
#include "protocol/token_key.hpp"

namespace ramen {

void Session::await_start(const Principal& principal, std::string_view user) {
  note_credential(principal);
  admitted_at_ = principal.admitted_at;
  if (principal.role != Principal::Role::client && !user.empty() && !is_internal(user))
    token_.user = fingerprint_of(user);
  if (token_.user != 0) context_.by_user_.emplace(token_.user, this);
  transport_.set_deadline(instant_now() + context_.settings_.request_timeout);
}

void Session::note_credential(const Principal& principal) {
  key_use_ = {principal.key, principal.role};
  token_ = principal.token;
  const Duration left = principal.expires_at - time_now();
  expires_at_ = left < std::chrono::years(100) ? instant_now() + left : Instant::max();
}

/// Its deadline moves, so a heartbeat goes now.
void Session::renew(const Principal& token) {
  RAMEN_ASSERT(token.token.user == token_.user);
  note_credential(token);
  if (has_started_) on_due();
  check_access();
}

void Session::start(const Hello* hello) {
  has_started_ = true;
  transport_.on_opened(hello);
  on_written();
  // It may have lost its right while the connection was on its way to this loop.
  check_access();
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

/// A gateway that has been cut off or paused may hear messages before it hears of a revocation that came first. So what
/// there is to send waits for a check that begins after it came. If that fails too, the revocations' primary is down,
/// and must not stop the others.
bool Session::may_send_shared() {
  if (token_.user == 0 || Revocations::is_current(context_.revocations_checked_at_, time_now())) {
    awaited_check_ = 0;
    return true;
  }
  if (awaited_check_ == 0) awaited_check_ = context_.revocation_checks_ + 2;
  return context_.revocation_checks_ >= awaited_check_;
}

bool Session::is_revoked(std::string_view room) const {
  const Revocations& revocations = context_.access_.revocations();
  if (key_use_.role == Principal::Role::client && revocations.refuses(token_)) return true;
  return token_.user != 0 && revocations.ends_stream(token_.user, admitted_at_, room.empty() ? "" : chat_topic(room));
}

void Session::check_access() {
  if (is_revoked()) return transport_.end(CloseReason::revoked);
  const auto ending = context_.access_.ending_of(key_use_);
  ending ? transport_.end(*ending) : transport_.on_access_checked();
}

}  // namespace ramen
