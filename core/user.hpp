#pragma once

#include <list>
#include <memory>
#include <string>
#include <vector>

#include "core/device.hpp"
#include "core/late_arrivals.hpp"
#include "core/mailbox.hpp"
#include "core/pace.hpp"
#include "core/user_logs.hpp"
#include "core/volatile_queue.hpp"

namespace ramen {

/// What a user's first pending message adds, besides its entry.
inline constexpr std::size_t first_message_bytes = UserLogs::own_bytes + UserLogs::log_bytes + 64;

struct TopicLog;
struct User;

/// A device's place among the readers of a topic's log.
struct Membership {
  TopicLog* log = nullptr;
  Position since = 0;
  std::uint32_t slot = 0;
  bool is_subscription = true;  ///< Otherwise it is offline, and only lists messages there.
};

/// What a device has while it is connected, or for the moment in which something is done to it.
struct LoadedDevice {
  Receiver* receiver = nullptr;  ///< Null while offline.
  bool has_new_topics = false;   ///< Its receiver has yet to be sent them.
  bool has_token = false;
  bool is_new = false;  ///< It has never connected.
  Mailbox mailbox;
  std::uint64_t pace_ticket = 0;  ///< Not 0 from when its mailbox passes its bounds until it has been sent everything.
  std::uint64_t read_ticket = 0;  ///< Not 0 while it waits for payloads from the store.
  Position created = 0;
  std::uint64_t epoch = 0;
  DeviceProfile profile;
  PassedOver passed_over;
  std::unique_ptr<FateWriter> fates;         ///< On a shared store, those that are saved with it.
  std::unique_ptr<VolatileQueue> volatiles;  ///< Only while some wait.
};

/// There may be millions, so an offline one is kept as the bytes that the store has of it.
struct Device {
  DeviceHead head() const {
    if (!loaded) return decode_head(record);
    return {loaded->profile.name.device, loaded->profile.name.app, loaded->created, {}, {}, loaded->is_new};
  }

  DeviceName name() const {
    const DeviceHead own = head();
    return {std::string(own.device), std::string(own.app)};
  }

  /// Whether it is worth a visit once all that it lists has expired. A short list waits for the device to return.
  bool has_long_lists() const { return list_bytes > 64 && head().lists_expire_at != Time(); }

  User* user = nullptr;
  std::unique_ptr<LoadedDevice> loaded;
  Seq reserved_seq = 0;          ///< The highest number that it may give; 0 until it is first loaded.
  bool numbered = false;         ///< It has given numbers that its saved state lacks.
  bool dirty = false;            ///< A replay on its saved state would not give its present one.
  bool has_unsaved_ack = false;  ///< Of a message with `once` or a fallback.
  std::uint8_t group = 0;        ///< Which of the shard's groups has it, at `place`.
  std::uint32_t list_bytes = 0;  ///< What it is charged for the messages that it lists.
  std::list<Device>::iterator place;
  Time last_used;
  std::uint64_t unsaved_change = 0;  ///< The stamp of a change that must be saved before it is confirmed, or 0.
  std::vector<Membership> memberships;
  std::string record;  ///< Its `DeviceState`, while it is not loaded.
};

/// When a user has too many devices, the one that has the least of this is forgotten.
inline auto claim_to_stay(bool is_connected, bool is_ephemeral, Time last_used) {
  return std::tuple(is_connected, !is_ephemeral, last_used);
}

struct User {
  const std::string* name = nullptr;
  std::vector<Device*> devices;
  std::unique_ptr<UserLogs> logs;
  std::unique_ptr<RecentKeys> recent_keys;  ///< They are not saved.
  std::unique_ptr<Grants> grants;           ///< A shared store keeps them itself.
  Time due = never;                         ///< Nothing of the user's expires before this.
  HoldAllowance hold_allowance;
  bool is_queue = false;
  bool dirty = false;            ///< It is among the changes that the store has yet to ask about.
  bool has_record = false;       ///< Of its logs and grants, in the store.
  bool is_record_stale = false;  ///< Whatever its logs say.
};

}  // namespace ramen
