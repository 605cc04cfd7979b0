#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "core/budget.hpp"
#include "core/error.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/net/loop.hpp"

namespace ramen {

struct RpcStatus {
  /// The values are gRPC's.
  enum class Code : std::uint8_t {
    ok = 0,
    cancelled = 1,
    invalid_argument = 3,
    deadline_exceeded = 4,
    not_found = 5,
    permission_denied = 7,
    resource_exhausted = 8,
    aborted = 10,
    internal = 13,
    unavailable = 14,
    unauthenticated = 16,
  };

  static RpcStatus of(const Error& error);

  Code code = Code::ok;
  std::string message = {};
  std::string name = {};  ///< The error's code or the close reason, for the trailer `ramen-error`.
};

/// The frames of one gRPC call, on their way between gRPC's threads and a loop. Each way holds little, so that flow
/// control reaches the peer and the mailbox. Any thread may call it.
class Rpc {
 public:
  struct State {
    bool input_ended = false;  ///< And all of it has been received.
    bool is_broken = false;    ///< Nothing more can be sent.
    bool is_done = false;      ///< gRPC has finished with it.
    Instant blocked_since = Instant::max();
  };

  /// On what terms a call was let in.
  struct Terms {
    std::shared_ptr<Account> account;  ///< The frames that it holds are charged there.
    Charge seat;
    KeyUse key_use;
    std::size_t max_frame_bytes = SIZE_MAX;
  };

  virtual ~Rpc() = default;

  void admit(Terms terms);
  KeyUse key_use();

  /// `on_change` runs on `loop` soon, and then when there is input or room, or the state changes, until it is done.
  void listen(Loop& loop, std::function<void()> on_change);

  /// Starts a turn: changes from now on bring another `on_change`.
  void rearm();
  State state();

  /// Nothing is read from the peer before the first call. Throws `Error` in place of a frame that was too large.
  std::optional<std::string> receive();

  /// Returns whether there is room for more. Nothing is written until `flush`.
  bool send(std::string frame);
  bool has_room();
  void flush();

  /// Ends the call, once what was sent has been written. Only the first status counts.
  void finish(RpcStatus status);

  /// Ends the call at once.
  void cancel();

  /// Cancels and finishes it, and stops listening.
  void abandon();

  /// What it ended with.
  RpcStatus status();

 protected:
  // Called with the lock held, and never after `start_finish`, except for `start_cancel`.
  virtual void on_admitted() {}
  virtual void start_read() = 0;
  virtual void start_write(const std::string& frame, bool more_follows) = 0;
  virtual void start_finish(const RpcStatus& status) = 0;
  virtual void start_cancel() = 0;

  void on_read(std::optional<std::string> frame);
  void on_written(bool succeeded);
  void on_cancelled();
  void on_done(std::optional<RpcStatus> from_peer);

 private:
  class Queue {
   public:
    bool empty() const { return frames_.empty(); }
    bool has_room() const;
    std::size_t bytes() const { return bytes_; }
    void push(std::string frame);
    std::string pop();

   private:
    std::deque<std::string> frames_;
    std::size_t bytes_ = 0;
  };

  void read_if_room();
  void write_next();
  void notify();
  void charge();

  std::mutex mutex_;
  Loop* loop_ = nullptr;
  std::function<void()> on_change_;
  Terms terms_;
  Charge held_;
  std::size_t writing_bytes_ = 0;
  std::optional<Error> refusal_;  ///< Of the frame that would come after those in the inbox.
  Queue inbox_;
  Queue outbox_;
  State state_;
  std::optional<RpcStatus> status_;
  bool is_notified_ = false;
  bool is_reading_ = false;
  bool is_writing_ = false;
  bool was_full_ = false;
  bool is_finished_ = false;
};

}  // namespace ramen
