#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/crash_times.hpp"
#include "core/delivery.hpp"
#include "core/message_records.hpp"
#include "core/principal.hpp"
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

/// The topics that all of a user's devices have.
struct Grants {
  TopicSet topics;
  std::uint64_t version = 0;  ///< On a shared store it rises with each change, since those may overtake each other.
};

/// A device's topics, as its client sees them.
struct DeviceTopics {
  /// What it gets messages of.
  TopicSet all() const;

  TopicSet own;
  Grants granted = {};
};

/// All that is known of a device besides its mailbox.
struct DeviceProfile {
  static constexpr std::size_t undelivered_kept = 32;

  void trim_undelivered() { keep_newest(undelivered, undelivered_kept); }

  /// Whether `undelivered`, once trimmed, has all that have left since then.
  bool has_undelivered_since(Time time) const;

  DeviceTopics topics_apart() const;

  DeviceName name;
  DeviceContext context;
  TopicSet topics;  ///< Its own and the granted ones together.
  Grants granted;
  TopicSet hidden;  ///< Its own that a grant covers.
  bool ephemeral = false;
  Time last_used;        ///< Its time offline counts from here. A backend's calls and its gateway's crash move it too.
  Time last_seen;        ///< When it last connected, acknowledged or closed its stream. The epoch, if it never has.
  Time disconnected_at;  ///< When its last stream ended, or was found to have. The epoch, if none has.
  CrashTimes crashes;
  Time last_ack;                           ///< The epoch, if it has never acknowledged.
  Duration round_trip{};                   ///< Zero if it has not been measured.
  std::vector<MessageRecord> undelivered;  ///< Oldest first.
};

/// Asks for retained messages again.
struct Replay {
  std::optional<MessageId> after;  ///< None for all of them.
};

struct ConnectRequest {
  bool subscribes() const { return !added.empty() || (topics && !topics->list().empty()); }

  DeviceKey key;
  DeviceContext context;
  bool ephemeral = false;
  Seq seq = 0;                        ///< The last number that the client handled.
  std::optional<TopicSet> topics;     ///< Its subscriptions from now on; none leaves them.
  std::optional<TopicSet> allowed;    ///< What its credential covers; none is everything.
  std::optional<std::string> epoch;   ///< That `seq` belongs to. If it is given, even empty, the client gets `hello`.
  std::optional<Grants> grants = {};  ///< A shared store adds the user's.
  std::optional<Replay> replay = {};  ///< Of `topics`, or if there are none, of all that it has.

  // Changes that leave its other subscriptions alone, made in this order. What it may not hold is not added.
  std::vector<std::string> removed = {};
  std::vector<std::string> added = {};
};

/// What a device has once it has connected.
struct Opened {
  std::string epoch;  ///< It changes whenever the device's numbers may have lost their meaning.
  DeviceTopics topics;
};

struct Ack {
  DeviceKey key;
  Seq seq = 0;
  std::string epoch = {};  ///< That `seq` belongs to; empty if the client does not say.
};

struct TopicChange {
  /// The values go between gateways.
  enum class Kind : std::uint8_t {
    read,
    add,
    remove,
    renew,    ///< Its open stream goes on under `principal`, and it loses what that does not cover.
    regrant,  ///< The user's grants have changed. Any `topic` has been taken back.
  };

  DeviceKey key;
  Kind kind = Kind::read;
  std::string topic;
  bool ephemeral = false;             ///< For a device that this change creates.
  bool is_device_assumed = false;     ///< A backend has named none, and may have meant the user.
  Principal principal = {};           ///< Who adds or renews.
  std::optional<Grants> grants = {};  ///< A shared store adds the user's.
  std::optional<Replay> replay = {};  ///< Of the topic that it adds.
};

struct GrantChange {
  std::string user;
  TopicChange::Kind kind = TopicChange::Kind::read;  ///< Or else `add` or `remove`.
  std::string topic = {};
};

/// A user as operators see it.
struct UserReport {
  struct Device {
    std::string id;
    DeviceProfile profile;
    bool online = false;
    std::size_t pending_count = 0;

    std::vector<PendingRecord> pending;  ///< In the order of sending; filled only for the device asked about.
    std::string fates;                   ///< Of the pending messages that a `FateQuery` asks for.
  };

  std::size_t waiting = 0;
  std::string fates;  ///< On a shared store, of what is kept for a device yet to come.
  std::vector<Device> devices;
};

}  // namespace ramen
