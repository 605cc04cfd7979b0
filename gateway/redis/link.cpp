#include "gateway/redis/link.hpp"

#include <hiredis.h>

#include <array>
#include <stdexcept>

#include "core/store_errors.hpp"
#include "gateway/net/dial.hpp"

namespace ramen::redis {
namespace {

using Outcome = Socket::Outcome;

constexpr auto silence_limit = std::chrono::seconds(3);
constexpr auto redial_interval = std::chrono::milliseconds(100);

}  // namespace

Link::Link(Loop& loop, const Server& server, HostPort node)
    : loop_(loop), server_(server), node_(std::move(node)), reader_(nullptr, redisReaderFree) {}

void Link::send(const Command& command, Callback callback) {
  if (waiting_.empty() && state_ == State::ready) last_progress_ = instant_now();
  command.append_to(output_);
  if (callback) waiting_.push_back(std::move(callback));
  request_flush();
}

void Link::request_flush() {
  if (std::exchange(flush_requested_, true)) return;
  loop_.post([weak = weak_from_this()] {
    const auto self = weak.lock();
    if (!self) return;
    self->flush_requested_ = false;
    self->state_ == State::down ? self->dial() : self->flush();
  });
}

void Link::dial() {
  if (output_.empty()) return;
  last_progress_ = instant_now();
  if (last_progress_ < next_dial_) return drop(*last_failure_);
  state_ = State::dialling;
  ++dials_;
  ramen::dial(loop_, node_, dials_,
              [weak = weak_from_this(), attempt = dials_](Socket socket, std::string_view failure) {
                const auto self = weak.lock();
                if (!self || self->state_ != State::dialling || self->dials_ != attempt) return;
                socket.fd ? self->greet(std::move(socket)) : self->fail(failure);
              });
}

void Link::greet(Socket socket) {
  socket_ = std::move(socket);
  // A cluster gives its nodes' addresses, while its certificate is for the name that the gateway was given.
  const bool by_seed_name = Address::parse(node_.host) && !Address::parse(server_.seed.host);
  try {
    if (server_.tls)
      socket_.tls = server_.tls->connect(socket_.fd.get(), by_seed_name ? server_.seed.host : node_.host);
  } catch (const std::runtime_error& error) {
    return fail(error.what());
  }
  reader_.reset(redisReaderCreate());
  watch_.emplace(loop_, socket_.fd.get(), static_cast<Watcher&>(*this));
  watch_->wait_readable();

  const auto add = [this](const Command& command) {
    command.append_to(greeting_);
    ++greetings_unanswered_;
  };
  if (const std::string password = server_.password.get(); !password.empty())
    add(Command("AUTH", server_.user.empty() ? "default" : server_.user, password));
  if (server_.database != 0) add(Command("SELECT", server_.database));
  add(Command("PING"));
  if (!server_.library.empty()) add(Command("FUNCTION", "LOAD", server_.library));
  state_ = State::greeting;
  flush();
}

void Link::on_greeted(Reply reply) {
  const auto text = reply.text();
  // A replica gets the functions from its primary, and a full Redis may have them already.
  const bool harmless = text.ends_with("already exists") || text.starts_with("READONLY") || text.starts_with("OOM");
  if (reply.is_error() && !harmless) {
    if (text.starts_with("ERR unknown command")) return fail("it lacks FUNCTION; version 7.0 or later is needed", true);
    if (text.starts_with("ERR max number of clients")) return fail(text);
    return fail(text, text.starts_with("ERR") || text.starts_with("WRONGPASS") || text.starts_with("NOAUTH") ||
                          text.starts_with("NOPERM"));
  }
  if (--greetings_unanswered_ > 0) return;
  state_ = State::ready;
  request_flush();
}

void Link::flush() {
  std::string& bytes = state_ == State::ready ? output_ : greeting_;
  if (state_ < State::greeting || bytes.empty()) return;
  const auto self = shared_from_this();
  const auto [size, outcome] = socket_.write(bytes);
  if (outcome == Outcome::wants_write) {
    if (size > 0) last_progress_ = instant_now();
    watch_->wait_writable();
  } else if (outcome != Outcome::done && outcome != Outcome::wants_read) {
    return fail(socket_.failure(outcome));
  }
  bytes.erase(0, size);
  if (bytes.empty() && bytes.capacity() > mib) bytes.shrink_to_fit();
}

void Link::on_readable() {
  const auto self = shared_from_this();
  std::array<char, 64 * kib> buffer;
  const auto [size, outcome] = socket_.read(buffer);
  if (outcome != Outcome::done && outcome != Outcome::wants_read && outcome != Outcome::wants_write) {
    return fail(socket_.failure(outcome));
  }
  watch_->wait_readable();
  if (size > 0) last_progress_ = instant_now();
  redisReaderFeed(reader_.get(), buffer.data(), size);
  while (state_ != State::down) {
    void* reply = nullptr;
    if (redisReaderGetReply(reader_.get(), &reply) != REDIS_OK) return fail("its answer is not Redis's protocol");
    if (!reply) break;
    on_reply(OwnedReply(static_cast<redisReply*>(reply), freeReplyObject));
  }
  // A TLS handshake may have been waiting for this read.
  if (state_ == State::greeting) flush();
}

void Link::on_reply(const OwnedReply& reply) {
  if (state_ == State::greeting) return on_greeted(Reply(reply.get()));
  if (on_push && on_push(Reply(reply.get()))) return;
  if (waiting_.empty()) return fail("it answered what was not asked");
  const Callback callback = std::move(waiting_.front());
  waiting_.pop_front();
  callback(reply);
}

void Link::tick(Instant now) {
  const bool expects = state_ == State::ready ? !waiting_.empty() : state_ != State::down;
  if (expects && now - last_progress_ > silence_limit)
    fail(fmt::format("it has not answered for {} s", silence_limit.count()));
}

void Link::fail(std::string_view cause, bool is_lasting) {
  Error error = store_unavailable(fmt::format("Redis at {}: {}", node_.text(), cause));
  if (is_lasting) error = Error(Cause::store_unusable, "{}", error.message);
  last_failure_ = error;
  next_dial_ = instant_now() + redial_interval;
  drop(error);
}

void Link::drop(const Error& error) {
  const auto self = shared_from_this();
  state_ = State::down;
  watch_.reset();
  socket_ = {};
  greeting_.clear();
  greetings_unanswered_ = 0;
  std::string().swap(output_);
  const auto unanswered = std::exchange(waiting_, {});
  if (on_dropped) on_dropped();
  for (const Callback& callback : unanswered) callback(error);
}

}  // namespace ramen::redis
