#pragma once

#include "gateway/app/traffic_stats.hpp"
#include "gateway/http/responder.hpp"
#include "gateway/net/connection.hpp"

namespace ramen {

struct Worker;

/// A long-lived connection: it is counted, kept alive, and ended with a reason.
class Stream : public Connection {
 public:
  /// Says goodbye and closes.
  void end(CloseReason reason);

  void on_drain() override { end(CloseReason::shutdown); }
  void on_keys_changed() override;

 protected:
  Stream(Worker& worker, Handoff& handoff, Transport transport);

  /// Starts the clock for `mark_started`, and for the credential.
  void await_start(const Principal& principal);
  void mark_started();
  bool has_started() const { return started_; }

  /// Whether `fill` may take messages now. If not, it is called again soon.
  bool may_fill();

  /// Puts off the next heartbeat.
  void mark_written();

  virtual void send_heartbeat() = 0;
  virtual void send_goodbye(CloseReason reason) = 0;

  /// It will send nothing more. Called once, and never from within a call by the store.
  virtual void on_ended(CloseReason reason) = 0;

  /// Answers the request with an error, in place of starting. `headers` are those of its `Handoff`.
  void reject(const Error& error, const std::string& headers);

  /// As `end`, once the goodbye has been sent.
  void conclude(CloseReason reason);

  Worker& worker_;

 private:
  void on_due() override;
  void on_slow() override { end(CloseReason::slow); }
  void on_closed(CloseReason reason) override;

  Instant expires_at_ = Instant::max();
  KeyUse key_use_;
  Transport transport_;
  bool started_ = false;
  bool ended_ = false;
};

}  // namespace ramen
