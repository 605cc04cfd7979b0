#pragma once

#include <list>

#include "core/message.hpp"
#include "gateway/net/loop.hpp"

namespace ramen {

/// Sends messages to a destination in order, a batch at a time, until each is accepted, is refused or has expired.
class RetryingPublisher {
 public:
  /// What the destination has made of a batch.
  enum class Verdict : std::uint8_t {
    accepted,
    try_again,
    no_room,  ///< The messages of a higher priority go ahead, and the rest are tried again.
    refused,  ///< One of them will never be accepted. They are sent one by one, to find it.
  };

  enum class Ending : std::uint8_t { accepted, refused, expired };

  struct Destination {
    std::function<void(std::vector<Publication>, std::function<void(Verdict)>)> send;
    Duration longest_wait;  ///< Between two tries.
  };

  using Sent = std::function<void(Ending)>;

  RetryingPublisher(Loop& loop, Destination destination)
      : loop_(loop), destination_(std::move(destination)), retry_(loop) {}

  void push(Publication publication, Sent sent);

  // Of the messages that have not ended.
  std::size_t size() const { return items_.size(); }
  std::size_t bytes() const { return bytes_; }

 private:
  struct Item {
    Publication publication;
    Sent sent;
    bool is_live = true;
    bool was_sent = false;
  };

  using Chosen = std::vector<std::list<Item>::iterator>;

  void send(Priority lowest);
  void on_verdict(Verdict verdict, const Chosen& chosen);
  void finish(const Chosen& chosen, Ending of_live);
  void retry_later();

  Loop& loop_;
  Destination destination_;
  std::list<Item> items_;
  std::size_t bytes_ = 0;
  std::size_t suspects_ = 0;  ///< How many items at the front were in a refused batch, and now go singly.
  unsigned failures_ = 0;
  bool is_busy_ = false;
  Timer retry_;
  Lifetime lifetime_;
};

}  // namespace ramen
