#pragma once

#include "core/device.hpp"
#include "gateway/base/join.hpp"
#include "gateway/services/triggers/plan.hpp"
#include "protocol/message_json.hpp"

namespace ramen {

/// One event for one rule.
struct Firing {
  std::shared_ptr<const Rule> rule;
  std::string event;
  MessageId id;  ///< The same if it is handled again.
  std::string trail;
  Time deadline;
  std::uint64_t serial;  ///< Rises with the order of events, over all rules.
  std::string event_id = {};
  Plan plan = {};
  std::string subject = {};  ///< A later push with the same subject and recipient replaces it. Empty if none can.
  std::shared_ptr<const Payload> data = {};  ///< The event's, if that is what is pushed.
};

/// A firing's work for one recipient: a device, users' devices at large, a topic, or a webhook.
struct Action {
  std::string_view user() const { return users.empty() ? std::string_view() : users.front(); }

  /// A key that is the same for two actions of a rule exactly when they have the same recipient.
  std::string recipient() const { return joined_key({user(), device, app, firing->plan.topic}); }

  std::shared_ptr<const Firing> firing;
  std::vector<std::string> users;
  std::string device;
  std::string app;
  DeviceContext context;
  Join handled;  ///< Finished when the action ends. The event is acknowledged after all its actions.
  bool found_no_device = false;
};

}  // namespace ramen
