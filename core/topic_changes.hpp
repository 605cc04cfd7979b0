#pragma once

#include <optional>

#include "core/device.hpp"

namespace ramen {

// What a request does to a device's topics, and to a user's grants. Each function throws `Error` if it is refused.

/// A device's claim to what is retained at and below a topic.
struct Gain {
  std::string topic;
  TopicSet had = {};  ///< The topics below it that the device has had already.
  std::optional<Replay> replay = {};
  Priority lowest = Priority::low;  ///< Its mailbox has no room for any below this.
};

struct NewTopics {
  /// Whether what is queued on some topics must go.
  bool takes_any_back() const { return allowed || !taken_back.list().empty(); }
  bool takes_back(std::string_view topic) const;

  DeviceTopics apart;
  TopicSet all = {};
  TopicSet taken_back = {};
  std::optional<TopicSet> allowed = {};  ///< What a token that has just been shown covers.
  bool has_new_own = false;              ///< Only then may it be refused for want of room.
  std::vector<Gain> gains = {};
};

/// `grants` are the user's, or null to leave the device's as they are.
NewTopics topics_after(DeviceTopics before, const ConnectRequest& request, const Grants* grants, const Limits& limits);
NewTopics topics_after(DeviceTopics before, const TopicChange& change, const Grants* grants, const Limits& limits);

TopicSet grants_after(TopicSet before, const GrantChange& change, const Limits& limits);

/// The change that a device of the user needs afterwards.
TopicChange regrant_of(const GrantChange& change, const DeviceName& device);

/// For a change that `is_device_assumed`. `names` are those of the user's devices.
void check_assumed_device(const DeviceKey& key, const std::vector<DeviceName>& names);

}  // namespace ramen
