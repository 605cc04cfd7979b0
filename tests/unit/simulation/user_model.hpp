#pragma once

#include "eager_mailbox.hpp"

namespace ramen::test::simulation {

/// What the gateway should hold for one user. A copy of it goes with a copy of the store.
class UserModel {
 public:
  /// Whether a number can have been given to a device. A crash skips some, so that may be in doubt.
  enum class Number : std::uint8_t { given, doubtful, foreign };

  UserModel(World& world, const Limits& limits, std::string user);

  const Routing& routing() const { return routing_; }

  /// The mailboxes get it at the next `deliver`, which is for when the user's loop has taken all that was committed.
  void accept(const Published& message) { routing_.add(message); }
  void deliver();

  /// Delivers first, as the gateway does.
  void request(const Routing::Request& request);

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
    EagerMailbox mailbox;
    bool has_skipped_numbers = false;
  };

  World* world_;
  const Limits* limits_;
  std::string user_;
  Routing routing_;
  std::map<Moment, Life> lives_;  ///< By `known_at`.
};

}  // namespace ramen::test::simulation
