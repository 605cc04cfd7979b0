#pragma once

#include "eager_mailbox.hpp"
#include "fallbacks.hpp"

namespace ramen::test::simulation {

/// What the gateway should hold for one user. A copy of it goes with a copy of the store.
class UserModel {
 public:
  /// Whether a number can have been given to a device. A crash skips some, so that may be in doubt.
  enum class Number : std::uint8_t { given, doubtful, foreign };

  UserModel(World& world, const Limits& limits, const RetainedModel& retained, std::string user);

  const std::string& name() const { return user_; }
  const Routing& routing() const { return routing_; }
  Fallbacks& fallbacks() { return fallbacks_; }

  /// The mailboxes get it at the next `deliver`, which is for when the user's loop has taken all that was committed.
  void accept(const Published& message) { routing_.add(message); }
  void accept(const Recall& recall) { routing_.add(recall); }
  void deliver();

  /// Delivers first, as the gateway does.
  void request(Routing::Request request);

  void ack(const std::string& device, Seq seq, const Knowledge& knowledge);

  /// Whether the device has an ack that must be stored before this or any other of its acks is answered.
  Likelihood has_unstored_ack(const std::string& device, Moment committed_until, Moment confirmed_until) const;

  /// Whether a device that connects for the first time gets it, if it matches.
  Likelihood is_kept(const Routing::Mail& mail) const;
  bool may_have_ended(const Published& message, const std::string& device, Fate fate) const;

  // Records of fates go some time between a request to erase and its answer.
  void finish_erasing(Moment requested_at, bool is_done);
  bool is_wiped(const Published& message) const { return message.accepted_at < wiped_until_; }
  bool may_be_wiped(const Published& message) const { return erasings_ > 0 || message.accepted_at < erased_until_; }

  /// Null unless the device is known.
  EagerMailbox* mailbox(const std::string& device);
  Number judge(const std::string& device, Seq seq) const;

  void tick();
  void stop_cleanly();

  /// Requests after `committed_until` are lost.
  void crash(Moment committed_until);

  /// The store is started from the copy that this was made with, after `crash`.
  void go_back();

 private:
  /// One life of a device, from becoming known to being forgotten. A crash may undo the forgetting.
  struct Life {
    std::string device;
    EagerMailbox mailbox;
    bool has_skipped_numbers = false;
    Moment acked_at = 0;  ///< When it last gave an ack that is stored at once.
    Moment may_have_acked_at = 0;
  };

  std::vector<Routing::Change> kept_for(const std::string& device) const;
  void end_erasings();

  World* world_;
  const Limits* limits_;
  const RetainedModel* retained_;
  std::string user_;
  Routing routing_;
  std::map<Moment, Life> lives_;  ///< By `known_at`.
  Fallbacks fallbacks_;
  std::size_t erasings_ = 0;  ///< Those under way.
  Moment erased_until_ = 0;
  Moment wiped_until_ = 0;
};

}  // namespace ramen::test::simulation
