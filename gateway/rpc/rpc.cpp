#include "gateway/rpc/rpc.hpp"

#include "core/limits.hpp"

namespace ramen {
namespace {

constexpr std::size_t queue_bytes = 32 * kib;

RpcStatus::Code code_of(Status status) {
  using Code = RpcStatus::Code;
  switch (status) {
    case Status::unauthorized:
      return Code::unauthenticated;
    case Status::forbidden:
      return Code::permission_denied;
    case Status::not_found:
      return Code::not_found;
    case Status::timeout:
      return Code::deadline_exceeded;
    case Status::too_large:
    case Status::too_many:
      return Code::resource_exhausted;
    case Status::internal:
      return Code::internal;
    case Status::unavailable:
      return Code::unavailable;
    default:
      return Code::invalid_argument;
  }
}

}  // namespace

RpcStatus RpcStatus::of(const Error& error) {
  return {code_of(error.status), error.message, error.code};
}

bool Rpc::Queue::has_room() const {
  return bytes_ + frames_.size() * sizeof(std::string) < queue_bytes;
}

void Rpc::Queue::push(std::string frame) {
  bytes_ += frame.size();
  frames_.push_back(std::move(frame));
}

std::string Rpc::Queue::pop() {
  std::string frame = std::move(frames_.front());
  frames_.pop_front();
  bytes_ -= frame.size();
  return frame;
}

void Rpc::admit(Terms terms) {
  const std::lock_guard lock(mutex_);
  terms_ = std::move(terms);
  held_ = Charge(terms_.account->bytes, 0);
  if (!state_.is_done) on_admitted();
}

KeyUse Rpc::key_use() {
  const std::lock_guard lock(mutex_);
  return terms_.key_use;
}

void Rpc::charge() {
  if (terms_.account) held_.resize(inbox_.bytes() + outbox_.bytes() + writing_bytes_);
}

void Rpc::listen(Loop& loop, std::function<void()> on_change) {
  const std::lock_guard lock(mutex_);
  loop_ = &loop;
  on_change_ = std::move(on_change);
  is_notified_ = false;
  notify();
}

void Rpc::notify() {
  if (loop_ && !std::exchange(is_notified_, true)) loop_->post(on_change_);
}

void Rpc::rearm() {
  const std::lock_guard lock(mutex_);
  is_notified_ = false;
}

Rpc::State Rpc::state() {
  const std::lock_guard lock(mutex_);
  State state = state_;
  state.input_ended = state.input_ended && inbox_.empty();
  return state;
}

RpcStatus Rpc::status() {
  const std::lock_guard lock(mutex_);
  return status_.value_or(RpcStatus());
}

std::optional<std::string> Rpc::receive() {
  const std::lock_guard lock(mutex_);
  if (inbox_.empty() && refusal_) throw Error(*refusal_);
  auto frame = inbox_.empty() ? std::nullopt : std::optional(inbox_.pop());
  charge();
  read_if_room();
  return frame;
}

void Rpc::read_if_room() {
  if (state_.input_ended || status_ || refusal_ || !inbox_.has_room() || std::exchange(is_reading_, true)) return;
  start_read();
}

void Rpc::on_read(std::optional<std::string> frame) {
  const std::lock_guard lock(mutex_);
  is_reading_ = false;
  state_.input_ended = !frame;
  if (frame && frame->size() > terms_.max_frame_bytes) {
    refusal_ = Error(Status::too_large, "frame_too_large", "the frame is over {} bytes", terms_.max_frame_bytes);
  } else if (frame) {
    inbox_.push(std::move(*frame));
    charge();
  }
  read_if_room();
  notify();
}

bool Rpc::send(std::string frame) {
  const std::lock_guard lock(mutex_);
  if (status_ || state_.is_broken) return false;
  outbox_.push(std::move(frame));
  charge();
  was_full_ = was_full_ || !outbox_.has_room();
  return !was_full_;
}

bool Rpc::has_room() {
  const std::lock_guard lock(mutex_);
  return !was_full_ && !status_ && !state_.is_broken;
}

void Rpc::flush() {
  const std::lock_guard lock(mutex_);
  write_next();
}

void Rpc::finish(RpcStatus status) {
  const std::lock_guard lock(mutex_);
  if (!status_) status_ = std::move(status);
  write_next();
}

void Rpc::cancel() {
  const std::lock_guard lock(mutex_);
  if (!state_.is_done) start_cancel();
}

void Rpc::abandon() {
  cancel();
  finish({RpcStatus::Code::cancelled});
  const std::lock_guard lock(mutex_);
  loop_ = nullptr;
}

void Rpc::write_next() {
  if (is_writing_ || is_finished_) return;
  is_writing_ = !outbox_.empty() && !state_.is_broken;
  state_.blocked_since = is_writing_ ? instant_now() : Instant::max();
  if (is_writing_) {
    const std::string frame = outbox_.pop();
    writing_bytes_ = frame.size();
    start_write(frame, !outbox_.empty());
  } else if (status_) {
    is_finished_ = true;
    start_finish(*status_);
  }
  if (outbox_.empty() && std::exchange(was_full_, false)) notify();
}

void Rpc::on_written(bool succeeded) {
  const std::lock_guard lock(mutex_);
  is_writing_ = false;
  writing_bytes_ = 0;
  charge();
  if (!succeeded) {
    state_.is_broken = true;
    notify();
  }
  write_next();
}

void Rpc::on_cancelled() {
  const std::lock_guard lock(mutex_);
  state_.is_broken = true;
  notify();
}

void Rpc::on_done(std::optional<RpcStatus> from_peer) {
  const std::lock_guard lock(mutex_);
  state_.is_done = true;
  if (from_peer) status_ = std::move(from_peer);
  notify();
}

}  // namespace ramen
