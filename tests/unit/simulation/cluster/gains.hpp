#pragma once

#include "interest.hpp"

namespace ramen::test::simulation::cluster {

/// By which ways a topic's message may have come to a device, and which retained ones it is owed.
class Gains {
 public:
  using Change = Interest::Change;

  /// A retained message that a device must get.
  struct Debt {
    Moment since = 0;
    bool is_replayed = false;
  };

  Gains(const Scene& scene, const Interest& interest) : scene_(scene), interest_(interest) {}

  /// Whether the device may have met it in a log that it held.
  bool may_come_live(const Posted& message) const { return live_logs(message) > 0; }

  /// Whether it may have come by two ways that know nothing of each other.
  bool may_come_by_two(const Posted& message) const {
    return live_logs(message) > 1 || may_come_late(message) || may_seem_older_than_root(message);
  }

  /// Whether a switch between logs may have taken it for one that came just after the device had subscribed.
  bool may_seem_missed(const Posted& message) const;

  /// When the first request was made that may have given it, as retained, after `since`. Or `not_yet`.
  Moment first_gain(const Posted& message, Moment since, bool only_replays = false) const;

  bool may_be_pushed_out(const Posted& message, Moment by) const;

  /// The latest one, if there is any.
  std::optional<Debt> debt_of(const Posted& message) const;

  /// Whether more than a mailbox holds may have come its way. What overflowed a log before it came is no loss to it.
  bool may_have_met_too_many(const std::string& user) const;

  /// Whether a replay may have asked for a message that its topic had pushed out.
  bool may_have_replayed_loss() const;

 private:
  bool was_covered(const Change& change, std::string_view topic) const;
  std::set<std::string_view> logs_between(std::string_view topic, Moment from, Moment to) const;
  std::size_t live_logs(const Posted& message) const;
  bool may_come_late(const Posted& message) const;
  bool may_seem_older_than_root(const Posted& message) const;
  bool may_replay(const Change& change, const Posted& message) const;
  bool may_gain(const Change& change, const Posted& message) const;
  bool does_replay(const Change& change, const Posted& message) const;
  bool may_have_ended_since_gain(const Posted& message) const;

  const Scene& scene_;
  const Interest& interest_;
};

}  // namespace ramen::test::simulation::cluster
