#pragma once

#include "gateway/api/streams/compressor.hpp"
#include "gateway/node/session.hpp"

namespace ramen {

/// Where one loop's SSE and WebSocket streams live.
struct StreamHost {
  Loop& loop;
  ConnectionSet& connections;
  SessionContext& sessions;
  TrafficStats& stats;
  const Limits& limits;
  Compressor compressor;
};

/// Carries a session on a socket that was taken over from an HTTP request.
class Stream : public Connection, protected Session::Transport {
 public:
  void end(CloseReason reason) override;
  void on_drain() override { end(CloseReason::shutdown); }
  void on_keys_changed() override { session().check_access(); }

 protected:
  Stream(StreamHost& host, Handoff& handoff, StreamKind kind);

  virtual Session& session() = 0;
  virtual std::string heartbeat() = 0;
  virtual void send_goodbye(CloseReason reason) = 0;

  /// It will send nothing more. Called once, and never from within another call.
  virtual void on_ended(CloseReason reason) = 0;

  /// Answers the request with an error, in place of starting. `headers` are those of its `Handoff`.
  void reject(const Error& error, const std::string& headers);

  /// As `end`, once the goodbye has been sent.
  void conclude(CloseReason reason);

  void send_heartbeat() override;

  StreamHost& host_;

 private:
  void on_ready(bool urgent) override { wake(urgent); }
  bool is_reading() const override { return is_peer_reading(); }
  void on_congested() override { wait_for_room(); }
  void set_deadline(Instant due) override;

  void on_due() override { session().on_due(); }
  void on_slow() override { end(CloseReason::slow); }
  void on_closed(CloseReason reason) override;

  StreamKind kind_;
  bool has_ended_ = false;
};

}  // namespace ramen
