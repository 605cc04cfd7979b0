#pragma once

#include "core/delivery.hpp"
#include "core/principal.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/node/session_context.hpp"
#include "protocol/device_command.hpp"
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

    /// Memory is short, or `may_send` is false: call `take` again at the next tick.
    virtual void on_congested() = 0;

    /// A command is done, and the next may be given. Send the answer or the error.
    virtual void on_answer(const Result<CommandAnswer>& /*answer*/) {}

    /// Its credential still holds, but something else that let it in may not.
    virtual void on_access_checked() {}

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

  ~Session() { context_.by_user_.erase({token_.user, this}); }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// Sets the deadline by which `start` must be called, and notes the credential. `user` may be empty.
  void await_start(const Principal& principal, std::string_view user);

  /// It goes on under a new token of the same user.
  void renew(const Principal& token);

  void start(const Hello* hello = nullptr);
  bool has_started() const { return has_started_; }

  /// Whether a revocation that ends it is on its way to this loop. `room` is its chat room, if it is in one.
  bool is_about_to_end(std::string_view room) const {
    return context_.revocation_changes_ != context_.access_.revocations().changes() && is_revoked(room);
  }

  /// False then, and while it may have been revoked unheard. Ask again at the next tick, and call `on_all_sent` in the
  /// end.
  bool may_send(std::string_view room = {}) {
    return !is_about_to_end(room) && (context_.revocations_checked_at_ == never || may_send_shared());
  }
  void on_all_sent() { awaited_check_ = 0; }

  /// Puts off the next heartbeat.
  void on_written();

  void on_due();

  /// Ends it if its key has gone or has lost its scope, or if it has been revoked.
  void check_access();

  /// Whether its token is revoked, or its user has been shut out since it was let in: altogether, or from `room`.
  bool is_revoked(std::string_view room = {}) const;

 protected:
  SessionContext& context_;
  Transport& transport_;

 private:
  void note_credential(const Principal& principal);
  bool may_send_shared();

  Instant expires_at_ = Instant::max();
  KeyUse key_use_;
  TokenIdentity token_;  ///< With no token, it has only the user.
  Time admitted_at_;
  std::uint32_t awaited_check_ = 0;
  bool has_started_ = false;
};

}  // namespace ramen
