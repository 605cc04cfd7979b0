#pragma once

#include "published.hpp"

namespace ramen::test::simulation {

/// A message or a gap on its way to a client.
struct Sent {
  Seq seq = 0;
  const Published* message = nullptr;  ///< Null for a gap.
  Moment at = 0;
};

/// What a client has handled, on any connection and in any epoch.
class Knowledge {
 public:
  void add(const Sent& sent) {
    if (!sent.message) {
      gap_at_ = sent.at;
      return;
    }
    if (messages_.size() <= sent.message->index) messages_.resize(sent.message->index + 1);
    messages_[sent.message->index] = true;
  }

  /// A gap covers what happened before it was sent, since the client then fetches its state afresh.
  bool covers(Moment moment) const { return moment < gap_at_; }
  bool covers(const Published& message) const {
    return covers(message.accepted_at) || (message.index < messages_.size() && messages_[message.index]);
  }

 private:
  std::vector<bool> messages_;  ///< By index.
  Moment gap_at_ = 0;
};

}  // namespace ramen::test::simulation
