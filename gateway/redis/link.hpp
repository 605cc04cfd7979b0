#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "gateway/net/connector.hpp"
#include "gateway/net/loop.hpp"
#include "gateway/net/socket.hpp"
#include "gateway/redis/command.hpp"
#include "gateway/redis/reply.hpp"
#include "gateway/redis/server.hpp"

struct redisReader;

namespace ramen::redis {

/// One pipelined connection, written once in a turn. It dials when there is something to send, and again after a
/// failure.
class Link final : Watch::Watcher {
 public:
  /// Gets Redis's answer, which may be its error, or why there is none. It must not destroy the link.
  using Callback = std::function<void(Result<OwnedReply>)>;

  /// `server` must outlive it.
  Link(Loop& loop, const Server& server, HostPort node);

  /// With no callback, the answer must be one that `on_push` takes.
  void send(const Command& command, Callback callback);

  /// Ends the connection, and fails all that is unanswered.
  void drop(const Error& error);

  /// Gives up on a server that has stopped answering.
  void tick(Instant now);

  bool is_idle() const { return waiting_.empty(); }

  /// For subscribers: takes a reply that answers no callback, by returning true.
  std::function<bool(Reply)> on_push;
  std::function<void(const Error&)> on_dropped;

 private:
  enum class State : std::uint8_t { down, dialling, greeting, ready };

  void request_flush();
  void dial();
  void greet(Socket socket);
  void flush();
  void on_readable() override;
  void on_writable() override { flush(); }
  void on_reply(const OwnedReply& reply);
  void on_greeted(Reply reply);
  void fail(std::string_view cause, bool is_lasting = false);

  Loop& loop_;
  const Server& server_;
  HostPort node_;
  State state_ = State::down;
  std::uint64_t dials_ = 0;
  std::optional<Connector> connector_;
  Socket socket_;
  std::optional<Watch> watch_;
  std::unique_ptr<redisReader, void (*)(redisReader*)> reader_;
  std::string greeting_;  ///< Goes first. Nothing else does until it has been answered.
  std::size_t greetings_unanswered_ = 0;
  std::string output_;
  std::deque<Callback> waiting_;
  bool flush_requested_ = false;
  Instant last_progress_;
  Instant next_dial_;
  std::optional<Error> last_failure_;
  Lifetime lifetime_;
};

}  // namespace ramen::redis
