#pragma once

#include <atomic>
#include <list>
#include <mutex>

#include "gateway/base/clock.hpp"

namespace ramen {

/// The sockets that have shown no credential, oldest first. They stay only until their room is needed, so that no
/// number of them keeps anyone out. Any thread may call it.
class Strangers {
  struct Entry {
    int fd;
    Instant since;
    bool is_evicted = false;
  };

 public:
  /// A socket's place on the list. It must go before the socket is closed.
  class Ticket {
   public:
    Ticket(Strangers& strangers, int fd);
    ~Ticket();
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;

   private:
    Strangers& strangers_;
    std::list<Entry>::iterator entry_;
  };

  static constexpr std::chrono::milliseconds time_to_speak{250};

  /// Whether the oldest has had time to speak.
  bool can_evict() const;

  /// Shuts the oldest down, which its owner then sees, and closes it.
  void evict_oldest();

  /// How many have been shut down and are not closed yet.
  std::size_t evicted() const { return evicted_count_; }

 private:
  mutable std::mutex mutex_;
  std::list<Entry> waiting_;
  std::list<Entry> evicted_;
  std::atomic<std::size_t> evicted_count_ = 0;
};

}  // namespace ramen
