#include "gateway/net/connection.hpp"

#include "core/assert.hpp"
#include "gateway/base/log.hpp"
#include "gateway/net/connection_set.hpp"

namespace ramen {
namespace {

using Outcome = Socket::Outcome;

/// Closing with unread input resets the connection, and the peer may then lose what it was last sent.
constexpr auto linger_time = std::chrono::seconds(2);

/// A peer that has read within this time counts as keeping up.
constexpr auto moment = std::chrono::seconds(1);

}  // namespace

Connection::Connection(ConnectionSet& set, Socket socket, std::shared_ptr<Account> account)
    : set_(set), account_(std::move(account)), unsent_charge_(account_->bytes, 0), socket_(std::move(socket)) {
  watch_.emplace(set.loop_, socket_.fd.get(), static_cast<Watcher&>(*this));
  watch_->wait_readable();
}

void Connection::seat(std::shared_ptr<Account> account) {
  if (account == account_ && is_seated()) return;
  // A proxy's connection passes from user to user, and needs one seat.
  socket_.seat = {};
  socket_.seat = account->take_seat();
  socket_.stranger.reset();
  unsent_charge_ = Charge(account->bytes, 0);
  account_ = std::move(account);
}

template <class Work>
void Connection::guarded(Work work) {
  if (!log::contain(work)) close(CloseReason::overloaded);
}

void Connection::on_readable() {
  guarded([this] { read(); });
}

void Connection::read() {
  if (state_ == State::closed || paused_) return;
  const auto [size, outcome] = socket_.read(set_.input_);
  if (outcome == Outcome::wants_read) return watch_->wait_readable();
  if (outcome == Outcome::wants_write) {
    read_wants_write_ = true;
    return watch_->wait_writable();
  }
  if (outcome == Outcome::ended && state_ != State::lingering) {
    paused_ = true;
    if (state_ == State::open) on_input_end();
    return;
  }
  if (outcome != Outcome::done) return fail(outcome);
  if (state_ == State::open) on_data({set_.input_.data(), size});
  if (state_ != State::closed && !paused_) watch_->wait_readable();
}

void Connection::resume_reading() {
  if (std::exchange(paused_, false) && state_ != State::closed) watch_->wait_readable();
}

void Connection::on_writable() {
  blocked_ = false;
  if (std::exchange(read_wants_write_, false)) on_readable();
  flush();
}

void Connection::send(std::string_view bytes) {
  if (state_ != State::open) return;
  queue(bytes);
  wake(true);
}

void Connection::queue(std::string_view bytes) {
  if (unsent_start_ > unsent_.size() / 2) unsent_.erase(0, std::exchange(unsent_start_, 0));
  unsent_ += bytes;
  charge_unsent();
}

void Connection::charge_unsent() {
  unsent_charge_.resize(unsent_.size() > free_output_bytes ? unsent_.size() : 0);
}

void Connection::wake(bool urgent) {
  if (state_ != State::closed) set_.scheduler_.add(slot_, urgent);
}

void Connection::wait_for_room() {
  if (!std::exchange(starved_, true)) set_.starved_.push_back(slot_);
}

void Connection::flush() {
  guarded([this] { write_all(); });
}

void Connection::write_all() {
  if (state_ == State::closed || state_ == State::lingering || blocked_ || !write_unsent()) return;
  if (state_ == State::finishing) {
    state_ = State::lingering;
    socket_.shut_down_output();
    return resume_reading();
  }
  // A few chunks at most, so that one long backlog does not hold up the other connections.
  constexpr int chunks_in_a_turn = 4;
  for (int i = 0; i < chunks_in_a_turn; ++i) {
    std::string& out = set_.output_;
    out.clear();
    const bool more = fill(out);
    if (const auto written = write(out); written < out.size()) return queue(std::string_view(out).substr(written));
    if (!more) return on_written();
  }
  wake(true);
}

/// Returns whether all of it went.
bool Connection::write_unsent() {
  if (unsent_.empty()) return true;
  unsent_start_ += write(std::string_view(unsent_).substr(unsent_start_));
  if (unsent_start_ == unsent_.size()) {
    std::string().swap(unsent_);
    unsent_start_ = 0;
  }
  charge_unsent();
  return unsent_.empty();
}

std::size_t Connection::write(std::string_view bytes) {
  if (bytes.empty()) return 0;
  const auto [size, outcome] = socket_.write(bytes);
  if (outcome == Outcome::wants_write) {
    if (size > 0 || last_progress_ == Instant()) last_progress_ = instant_now();
    blocked_ = true;
    watch_->wait_writable();
    schedule();
  } else if (outcome != Outcome::done) {
    fail(outcome);
  } else {
    last_progress_ = {};
  }
  return size;
}

/// A busy loop may not yet have heard that the peer made room.
bool Connection::is_peer_reading() const {
  return is_open() && (!blocked_ || instant_now() - last_progress_ <= moment || socket_.has_room());
}

void Connection::finish(CloseReason reason) {
  if (state_ != State::open) return;
  state_ = State::finishing;
  close_reason_ = reason;
  socket_.lift_unsent_limit();
  blocked_ = false;
  set_due(instant_now() + linger_time);
  resume_reading();
  wake(true);
}

void Connection::fail(Outcome outcome) {
  close(outcome == Outcome::timed_out ? CloseReason::vanished : CloseReason::closed);
}

void Connection::close(CloseReason reason) {
  if (state_ == State::closed) return;
  if (state_ == State::open) close_reason_ = reason;
  release();
}

Socket Connection::release() {
  RAMEN_ASSERT(state_ != State::closed);
  state_ = State::closed;
  watch_.reset();
  set_.remove(*this);
  return std::move(socket_);
}

void Connection::set_due(Instant due) {
  due_ = due;
  schedule();
}

void Connection::schedule() {
  if (state_ == State::closed) return;
  set_.dues_[slot_] = blocked_ ? std::min(due_, last_progress_ + set_.write_timeout_) : due_;
}

/// Nothing is lost by it: what a device has not acknowledged is sent again.
void Connection::shed_if_stalled(Instant now) {
  if (blocked_ && unsent_charge_.amount() > 0 && now - last_progress_ > moment) close(CloseReason::slow);
}

void Connection::on_tick(Instant now) {
  if (state_ == State::finishing && !blocked_) {
    // The loop has been too busy to write the goodbye, and the peer's time to read it starts only then.
    set_due(now + linger_time);
    return flush();
  }
  if (state_ != State::open) return close(*close_reason_);
  if (blocked_ && last_progress_ + set_.write_timeout_ <= now) return on_slow();
  if (due_ <= now) {
    due_ = Instant::max();
    on_due();
  }
  schedule();
}

}  // namespace ramen
