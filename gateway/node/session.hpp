#pragma once

#include "core/delivery.hpp"
#include "core/principal.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/node/session_context.hpp"
#include "protocol/hello.hpp"

namespace ramen {

/// The life of a client's stream, whatever carries it: it must start in time, it is sent heartbeats, and it ends with
/// its credential. A chat socket has just this; a device has a `DeviceSession`.
class Session {
 public:
  /// What a session asks of the connection that carries it. A transport frames and writes, and ends a client that reads
  /// too slowly; the session decides the rest. No call may destroy the session.
  class Transport {
   public:
    /// Send what begins the stream, and `hello` unless that is null.
    virtual void on_opened(const Hello* hello) = 0;

    /// Answer with an error in place of a stream, and close.
    virtual void on_refused(const Error& error) = 0;

    /// Call `take` soon. `urgent` says not to wait for more.
    virtual void on_ready(bool urgent) = 0;

    /// Whether the client has room for more, or has made some within the last second.
    virtual bool is_reading() const = 0;

    /// Memory is short: call `take` again at the next tick.
    virtual void on_congested() = 0;

    /// A command is done, and the next may be given. Send the topics or the error; an ack has neither.
    virtual void on_answer(const Result<std::optional<TopicSet>>& /*answer*/) {}

    /// Send one, unless the client is behind with reading.
    virtual void send_heartbeat() = 0;

    /// Call `on_due` then, in place of any time given before.
    virtual void set_deadline(Instant due) = 0;

    /// Say goodbye and close.
    virtual void end(CloseReason reason) = 0;

   protected:
    ~Transport() = default;
  };

  Session(SessionContext& context, Transport& transport) : context_(context), transport_(transport) {}

  /// Sets the deadline by which `start` must be called, and notes when the credential expires.
  void await_start(const Principal& principal);

  void start(const Hello* hello = nullptr);
  bool has_started() const { return has_started_; }

  /// Puts off the next heartbeat.
  void on_written();

  void on_due();

  /// Ends it if its key has gone, or has lost its scope.
  void check_key();

 protected:
  SessionContext& context_;
  Transport& transport_;

 private:
  Instant expires_at_ = Instant::max();
  KeyUse key_use_;
  bool has_started_ = false;
};

}  // namespace ramen
