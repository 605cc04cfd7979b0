#pragma once

#include "gateway/base/clock.hpp"
#include "gateway/base/lifetime.hpp"
#include "gateway/net/loop.hpp"
#include "gateway/services/queue/ack_window.hpp"
#include "gateway/store/store.hpp"

namespace ramen {

/// Works through a queue, on the first loop. A message is acknowledged once it and all before it are finished, so
/// whatever a crash interrupts is handled again.
class Consumer final : Receiver {
 public:
  /// A call must not destroy the consumer.
  class Handler {
   public:
    /// Whether to take another message. After a no, the handler calls `resume`.
    virtual bool has_room() const = 0;

    /// `message` is good until this returns. For work that goes on after that, add a step to `handled`.
    virtual void on_message(const Message& message, const Join& handled) = 0;

    /// The queue has lost messages that had not been taken. `cause` is for the log.
    virtual void on_overflow(std::string_view cause) = 0;

   protected:
    ~Handler() = default;
  };

  /// `queue` is a `queue_user`.
  Consumer(Loop& loop, Store& store, const Limits& limits, const std::string& queue, Handler& handler);

  /// Connects or disconnects. Pass `is_wanted` only while this gateway holds the queue's lease.
  void tick(Instant now, bool is_wanted);
  void resume();

  /// Subscribes the queue to just these, once what has been taken is finished.
  void set_topics(const TopicSet& topics);

  /// Whether it is connected, with the topics that were last set.
  bool is_open() const { return is_open_ && !has_new_topics_; }

  static DeviceKey key_of(const std::string& queue) { return {queue, {}}; }

 private:
  void open();
  void close();
  void work();
  void take();
  void acknowledge();

  void on_ready(bool /*urgent*/) override { resume(); }
  bool is_reading() const override { return false; }
  void on_detached(CloseReason /*reason*/) override;

  Loop& loop_;
  Store& store_;
  const Limits& limits_;
  Handler& handler_;
  ConnectRequest request_;
  std::unique_ptr<Feed> feed_;
  AckWindow window_{[this] { resume(); }};
  Seq acked_seq_ = 0;
  bool is_open_ = false;
  bool is_acking_ = false;
  bool work_requested_ = false;
  bool has_new_topics_ = false;
  Interval attempts_{std::chrono::milliseconds(500)};
  Lifetime lifetime_;  ///< Cancelled when a connection ends.
};

}  // namespace ramen
