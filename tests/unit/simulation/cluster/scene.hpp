#pragma once

#include "courses.hpp"

namespace ramen::test::simulation::cluster {

/// More than any two gateways' clocks differ by.
inline constexpr Duration clock_margin = 500ms;

/// The store has gone back to how it was at `since`.
struct DataLoss {
  Moment since = 0;
  Moment at = 0;
  Moment repaired_at = not_yet;  ///< By every gateway.
};

/// What all clients and checks of a history share.
struct Scene {
  bool is_lost_since(Moment moment) const {
    return std::ranges::any_of(losses, [moment](const DataLoss& loss) { return loss.repaired_at > moment; });
  }

  /// Whether a device of the user's has been taken from a holder that did not answer.
  bool is_taken_over(const std::string& user) const {
    const std::string log = shared::user_log(user);
    return redis.primary_of(log).taken_over.contains(log);
  }

  bool may_overflow() const { return backend.posted().size() > limits.mailbox_messages; }
  bool may_have_expired(const Posted& message) const { return message.expires_at < timeline.world.now + clock_margin; }

  /// When it is in all its logs, and a gateway that changes a device's topics has heard of it first.
  Moment heard_at(const Posted& message) const {
    return message.tries > 1 || timeline.faults.silent_losses ? not_yet : message.accepted_at;
  }

  /// At any of the user's devices.
  bool may_be_replaced(const Posted& message, const std::string& user) const {
    return std::ranges::any_of(backend.posted(),
                               [&](const Posted& other) { return other.is_for(user) && other.may_replace(message); });
  }

  Timeline& timeline;
  Gateways& gateways;
  Redis& redis;
  const Backend& backend;
  Courses& courses;
  const Limits& limits;
  const std::deque<DataLoss>& losses;
};

}  // namespace ramen::test::simulation::cluster
