#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/delivery.hpp"
#include "core/topic.hpp"

namespace ramen {

/// Which of a user's devices.
struct DeviceName {
  std::string device = "default";
  std::string app = "default";

  /// An empty name stands for any.
  bool matches(std::string_view wanted_device, std::string_view wanted_app) const {
    return (wanted_device.empty() || wanted_device == device) && (wanted_app.empty() || wanted_app == app);
  }

  /// An address is the `device` and `app` of a message to a user.
  bool matches(const DeviceName& address) const { return matches(address.device, address.app); }

  bool operator==(const DeviceName&) const = default;
};

/// A device's identity.
struct DeviceKey {
  std::string user;
  DeviceName name;

  /// A stable hash, by which operators name the device.
  std::string id() const;
};

/// What a device last said about itself. It is not identity: an upgraded app keeps its mailbox.
struct DeviceContext {
  std::string platform;
  std::string version;
  std::string locale;
  std::string user_agent;

  bool operator==(const DeviceContext&) const = default;
};

/// A message in a mailbox, or one that left it unacknowledged, as operators see it.
struct MessageRecord {
  MessageId id;
  std::string type;
  Time time;  ///< When it was published, or when it left.
  bool ever_sent = false;
  Fate fate = Fate::acked;  ///< Why it left, if it has.
};

/// All that is known of a device besides its mailbox.
struct DeviceProfile {
  static constexpr std::size_t undelivered_kept = 32;

  /// Cuts `undelivered` down to the newest that are kept.
  void trim_undelivered();

  DeviceName name;
  DeviceContext context;
  TopicSet topics;
  bool ephemeral = false;
  Time last_seen;
  Time last_ack;                           ///< The epoch, if it has never acknowledged.
  Duration round_trip{};                   ///< Zero if it has not been measured.
  std::vector<MessageRecord> undelivered;  ///< Oldest first.
};

struct ConnectRequest {
  DeviceKey key;
  DeviceContext context;
  bool ephemeral = false;
  Seq seq = 0;                       ///< The last number that the client handled.
  std::optional<TopicSet> topics;    ///< Its subscriptions from now on; none leaves them.
  std::optional<TopicSet> allowed;   ///< What its credential covers; none is everything.
  std::optional<std::string> epoch;  ///< That `seq` belongs to. If it is given, even empty, the client gets `hello`.
};

/// What a device has once it has connected.
struct Opened {
  std::string epoch;  ///< It changes whenever the device's numbers may have lost their meaning.
  TopicSet topics;
};

struct Ack {
  DeviceKey key;
  Seq seq = 0;
  std::string epoch = {};  ///< That `seq` belongs to; empty if the client does not say.
};

struct TopicChange {
  enum class Kind : std::uint8_t { read, add, remove };

  DeviceKey key;
  Kind kind = Kind::read;
  std::string topic;
  bool ephemeral = false;  ///< For a device that this change creates.
};

/// A user as operators see it.
struct UserReport {
  struct Device {
    std::string id;
    DeviceProfile profile;
    bool online = false;
    std::size_t pending_count = 0;
    std::vector<MessageRecord> pending;  ///< In the order of sending; filled only for the device asked about.
  };

  std::size_t waiting = 0;
  std::vector<Device> devices;
};

}  // namespace ramen
