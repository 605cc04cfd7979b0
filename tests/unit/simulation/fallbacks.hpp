#pragma once

#include <set>

#include "routing.hpp"

namespace ramen::test::simulation {

/// The oracle for one user's `$events/unacked`.
class Fallbacks {
 public:
  Fallbacks(World& world, std::string user) : world_(&world), user_(std::move(user)) {}

  /// The user's loop has taken in all of `routing`. What has expired by then is no longer replaced.
  void note_delivered(const Routing& routing);

  /// Checks an event that has just been committed, and gives false if it is not this user's. Requests before
  /// `committed_until` may have been answered by then.
  bool add(const Message& event, const Routing& routing, Moment committed_until);

  /// Checks that all have come that were due, and accepted before `moment`.
  void check_none_missing(const Routing& routing, Moment moment) const;

 private:
  World* world_;
  std::string user_;
  std::set<const Published*> fired_;
  std::set<const Published*> replaced_;  ///< In time.
};

}  // namespace ramen::test::simulation
