#pragma once

#include "core/device.hpp"
#include "published.hpp"

namespace ramen::test::simulation {

/// What the topics should have retained, as one list of all that they were ever given.
class RetainedModel {
 public:
  /// A reader's claim to what is at and below a topic.
  struct Claim {
    std::string_view topic;
    Moment at = 0;  ///< What is accepted after this reaches it live.
    Time time;
    TopicSet had = {};
    std::optional<Replay> replay = {};
  };

  struct Item {
    const Published* message;
    bool is_sure = true;
    bool fits = true;  ///< Otherwise a gap may take its place.
  };

  struct Offer {
    std::vector<Item> items;  ///< In order.
    Likelihood has_overflowed = Likelihood::no;
    Likelihood has_expired = Likelihood::no;
  };

  explicit RetainedModel(const Limits& limits) : most_(limits.topic_messages) {}

  // In the order of their commit.
  void add(const Published& message, Time now);
  void withdraw(const Published& message, Time now);

  /// Until a commit, what has expired may still take room. After a start it may again.
  void sweep(Time now) { swept_at_ = now; }
  void restart() { swept_at_ = {}; }

  /// To a reader with room for one mailbox of `limits`.
  Offer offer(const Claim& claim, const Limits& limits) const;

  Likelihood has(const Published& message, Time now) const;
  std::vector<const Published*> all_that_may_be_kept(Time now) const;

 private:
  struct Entry {
    Likelihood is_kept(Time now) const;

    const Published* message;
    Time kept_at;
    Likelihood has_ended = Likelihood::no;  ///< By a replacement or a withdrawal, before it expired.
    Likelihood is_pushed_out = Likelihood::no;
  };

  /// An entry at or below a claim's topic.
  struct Candidate {
    const Entry* entry;
    bool is_live = false;  ///< The reader's loop has yet to get it.
    bool is_surplus = false;
    Likelihood is_asked = Likelihood::yes;
  };

  static void end(Entry& entry, Time now);
  void push_out(const Published& newest, Time now);
  std::vector<Candidate> candidates(const Claim& claim, const Limits& limits) const;
  static void start_after(const MessageId& id, Time now, std::vector<Candidate>& all);
  static void add_losses(const Candidate& candidate, Time now, Offer& offer);
  static void mark_unfitting(Offer& offer, const Limits& limits);

  std::size_t most_;
  std::vector<Entry> entries_;
  Time swept_at_;
};

}  // namespace ramen::test::simulation
