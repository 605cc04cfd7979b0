#pragma once

#include "person.hpp"

namespace ramen::test::simulation::cluster {

/// Checks the events of `$events/unacked`.
class Fallbacks {
 public:
  Fallbacks(const Scene& scene, const std::deque<Person>& people) : scene_(scene), people_(people) {}

  void on_event(const Posted& message, const Person& person, const MessageId& id);

  /// Each that was due `lateness` ago has come, or has a reason not to.
  void check_arrivals(Duration lateness) const;

 private:
  bool is_replaced_before(const Posted& message, const Person& person, Time time) const;

  const Scene& scene_;
  const std::deque<Person>& people_;
  std::map<std::pair<std::size_t, std::string>, MessageId> ids_;  ///< By message and user.
};

}  // namespace ramen::test::simulation::cluster
