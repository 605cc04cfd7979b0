#pragma once

#include <deque>

#include "gateway/app/worker.hpp"
#include "gateway/base/lifetime.hpp"

namespace ramen {

using Finish = std::function<void()>;

/// Works through a queue, on the first loop. A message is acknowledged once it and all before it are finished, so
/// whatever a crash interrupts is handled again.
class Consumer final : Receiver {
 public:
  /// A call must not destroy the consumer.
  class Handler {
   public:
    /// Whether to take another message. After a no, the handler calls `resume`.
    virtual bool has_room() const = 0;

    /// `message` is good until this returns.
    virtual void on_message(const Message& message, Finish finish) = 0;

    /// The queue was full, and dropped messages that had not been taken.
    virtual void on_overflow() = 0;

   protected:
    ~Handler() = default;
  };

  /// `queue` is a `queue_user`.
  Consumer(Worker& worker, const std::string& queue, Handler& handler);

  /// Connects or disconnects. Only the gateway that has the lease for the queue may want it.
  void tick(Instant now, bool is_wanted);
  void resume();

  /// Subscribes the queue to just these, once what has been taken is finished.
  void set_topics(const TopicSet& topics);

  /// Whether it is connected, with the topics that were last set.
  bool is_open() const { return is_open_ && !has_new_topics_; }

  static DeviceKey key_of(const std::string& queue) { return {queue, {}}; }

 private:
  struct Taken {
    Seq seq;
    std::size_t bytes;
    bool is_finished = false;
  };

  void open();
  void close();
  void work();
  void take();
  void finish(Taken& taken);
  void acknowledge();

  void on_ready(bool /*urgent*/) override { resume(); }
  void on_full() override {}
  void on_detached(CloseReason /*reason*/) override;

  Worker& worker_;
  Handler& handler_;
  ConnectRequest request_;
  std::unique_ptr<Feed> feed_;
  std::deque<Taken> taken_;  ///< From the first that is not finished.
  std::size_t unfinished_ = 0;
  std::size_t unfinished_bytes_ = 0;
  Seq finished_seq_ = 0;
  Seq acked_seq_ = 0;
  bool is_open_ = false;
  bool is_acking_ = false;
  bool work_requested_ = false;
  bool has_new_topics_ = false;
  Instant next_open_;
  Lifetime connection_;
};

}  // namespace ramen
