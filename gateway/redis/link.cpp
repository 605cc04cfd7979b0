#include "gateway/redis/link.hpp"

#include <hiredis.h>

#include <array>
#include <stdexcept>

#include "gateway/base/log.hpp"
#include "gateway/redis/refusal.hpp"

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
  loop_.post(lifetime_.guard([this] {
    flush_requested_ = false;
    state_ == State::down ? dial() : flush();
  }));
}

void Link::dial() {
  if (output_.empty()) return;
  last_progress_ = instant_now();
  if (last_progress_ < next_dial_) return drop(*last_failure_);
  state_ = State::dialling;
  connector_.emplace(loop_, node_, ++dials_, [this](Socket socket, std::string_view failure) {
    socket.fd ? greet(std::move(socket)) : fail(failure);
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
  if (reply.is_error()) {
    using Kind = Refusal::Kind;
    const Kind kind = Refusal::parse(reply.text()).kind;
    if (kind == Kind::unknown_command) return fail("it lacks FUNCTION; version 7.0 or later is needed", true);
    // A replica gets the functions from its primary, and a full Redis may have them already.
    const bool is_harmless = kind == Kind::exists || kind == Kind::read_only || kind == Kind::out_of_memory;
    if (!is_harmless) return fail(reply.text(), kind == Kind::rejected || kind == Kind::not_allowed);
  }
  if (--greetings_unanswered_ > 0) return;
  state_ = State::ready;
  request_flush();
}

void Link::flush() {
  std::string& bytes = state_ == State::ready ? output_ : greeting_;
  if (state_ < State::greeting || bytes.empty()) return;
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
  log::contain([&] { callback(reply); });
}

void Link::tick(Instant now) {
  const bool expects = state_ == State::ready ? !waiting_.empty() : state_ != State::down;
  if (expects && now - last_progress_ > silence_limit)
    fail(fmt::format("it has not answered for {} s", silence_limit.count()));
}

void Link::fail(std::string_view cause, bool is_lasting) {
  Error error = server_.failure(fmt::format("Redis at {}: {}", node_.text(), cause));
  if (is_lasting) error = Error(Cause::store_unusable, "{}", error.message);
  last_failure_ = error;
  next_dial_ = instant_now() + redial_interval;
  drop(error);
}

void Link::drop(const Error& error) {
  state_ = State::down;
  connector_.reset();
  watch_.reset();
  socket_ = {};
  greeting_.clear();
  greetings_unanswered_ = 0;
  std::string().swap(output_);
  const auto unanswered = std::exchange(waiting_, {});
  if (on_dropped) on_dropped(error);
  for (const Callback& callback : unanswered) log::contain([&] { callback(error); });
}

}  // namespace ramen::redis
