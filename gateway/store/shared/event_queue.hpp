#pragma once

#include <deque>

#include "gateway/store/shared/log_publisher.hpp"

namespace ramen::shared {

/// The idempotency key of a receipt, which is the same each time that it is made.
std::string receipt_key(const Event& event);

/// Publishes one loop's events in order, and tries again until the store has them.
class EventQueue {
 public:
  /// While it exists, the shard's events go to `events` and are not published.
  class Capture {
   public:
    Capture(EventQueue& queue, std::vector<Event>& events)
        : queue_(queue), outer_(std::exchange(queue.captured_, &events)) {}
    ~Capture() { queue_.captured_ = outer_; }
    Capture(const Capture&) = delete;
    Capture& operator=(const Capture&) = delete;

   private:
    EventQueue& queue_;
    std::vector<Event>* outer_;
  };

  EventQueue(Context& context, LogPublisher& publisher);

  void add(const Event& event);

  /// Calls `done` once those so far are stored, or one could not be. With none, it does so at once.
  void when_stored(const Done<Nothing>& done);

  /// As `Shard::ack`, but it answers only once the user's log has any note that this ack, or an earlier one, has made.
  void ack(const Ack& ack, const Done<std::size_t>& done);

  bool is_empty() const { return queue_.empty(); }

  void tick();

 private:
  struct Queued {
    std::string user;
    Publication publication;
  };

  void send();
  void on_sent(std::size_t count, const std::optional<Error>& error);

  Context& context_;
  LogPublisher& publisher_;
  IdSource ids_;
  std::vector<Event>* captured_ = nullptr;
  std::deque<Queued> queue_;
  TextMap<std::size_t> notes_;  ///< How many of those are notes, by user.
  std::uint64_t stored_ = 0;
  std::deque<std::pair<std::uint64_t, Done<Nothing>>> waiters_;  ///< Each for so many in all.
  bool is_sending_ = false;
};

}  // namespace ramen::shared
