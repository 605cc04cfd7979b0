#pragma once

#include <set>

#include "published.hpp"

namespace ramen::test::simulation {

/// A message, its withdrawal or a gap on its way to a client.
struct Sent {
  Seq seq = 0;
  const Published* message = nullptr;  ///< Null for a gap.
  Moment at = 0;
  bool is_withdrawal = false;
};

/// What a client has handled, on any connection and in any epoch.
class Knowledge {
 public:
  void add(const Sent& sent) {
    if (!sent.message) {
      gap_at_ = sent.at;
      return;
    }
    if (sent.is_withdrawal) return void(withdrawn_.insert(sent.message));
    if (sent_at_.size() <= sent.message->index) sent_at_.resize(sent.message->index + 1);
    sent_at_[sent.message->index] = sent.at;
  }

  /// A gap covers what happened before it was sent, since the client then fetches its state afresh.
  bool covers(Moment moment) const { return moment < gap_at_; }
  bool covers(const Published& message, Moment due_at) const {
    return covers(due_at) || (message.index < sent_at_.size() && due_at < sent_at_[message.index]);
  }

  bool knows_withdrawn(const Published& message) const { return withdrawn_.contains(&message); }

 private:
  std::set<const Published*> withdrawn_;
  std::vector<Moment> sent_at_;  ///< By index.
  Moment gap_at_ = 0;
};

}  // namespace ramen::test::simulation
