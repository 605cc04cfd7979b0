#pragma once

#include <list>

#include "core/delivery.hpp"
#include "gateway/base/join.hpp"
#include "gateway/base/lifetime.hpp"

namespace ramen {

/// The messages that have been taken from a queue and are still being handled. They finish in any order, but an ack is
/// cumulative, so it may go only up to the first that has not finished.
class AckWindow {
 public:
  /// `on_finished` is called each time that a message finishes.
  explicit AckWindow(std::function<void()> on_finished) : on_finished_(std::move(on_finished)) {}

  /// The message has finished when the `Join` has. Numbers must rise.
  Join add(Seq seq, std::size_t bytes) {
    const auto entry = unfinished_.insert(unfinished_.end(), {std::exchange(last_seq_, seq), bytes});
    bytes_ += bytes;
    return Join(lifetime_.guard([this, entry](const auto& /*error*/) {
      bytes_ -= entry->bytes;
      unfinished_.erase(entry);
      on_finished_();
    }));
  }

  /// The highest number that may be acknowledged, or 0.
  Seq finished_seq() const { return unfinished_.empty() ? last_seq_ : unfinished_.front().previous_seq; }

  // Of the unfinished messages.
  std::size_t size() const { return unfinished_.size(); }
  std::size_t bytes() const { return bytes_; }

  /// For a new connection, which is sent the messages again. Work on the old ones no longer counts.
  void clear() {
    lifetime_.cancel();
    unfinished_.clear();
    last_seq_ = bytes_ = 0;
  }

 private:
  struct Unfinished {
    Seq previous_seq;
    std::size_t bytes;
  };

  std::function<void()> on_finished_;
  std::list<Unfinished> unfinished_;
  std::size_t bytes_ = 0;
  Seq last_seq_ = 0;
  Lifetime lifetime_;
};

}  // namespace ramen
