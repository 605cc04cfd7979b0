#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "core/event.hpp"
#include "core/shared/replay.hpp"
#include "core/user_logs.hpp"

namespace ramen::shared {

/// A user's stored log, as the logs of its addresses, with the claims of all the user's devices.
class UserReplay final : Log::Observer {
 public:
  UserReplay(Workspace workspace, std::string user, UserState saved);

  /// Before any entry. A device that `is_connected` counts what leaves its mailbox itself.
  void add_device(const DeviceRecord& record, bool is_connected);

  /// Passes over those that it has had. `last` is how far the log has been read.
  void add(const Entries& entries, Position last);

  void expire(Time now);

  /// Whether its offline devices must catch up: to give receipts, or to take note of what was replaced for only some.
  bool needs_devices(Time now) const;

  /// The device has caught up, and needs no mark that is there now.
  void set_caught_up(const DeviceName& name);

  /// The positions of some messages whose fallbacks are due.
  std::vector<Position> due_fallbacks(Time now) const;

  /// Makes the events of those that still are. `whole` has them with their payloads.
  void fall_back(const std::vector<Position>& due, const Entries& whole);

  /// Lets go of all that no mailbox has, and of the grants.
  void erase();

  /// What to save, while the mailboxes of the devices that have caught up still exist.
  Tidied finish(Time now);

  /// Leaves only what mailboxes refer to.
  void drop_claims();

  UserLogs& logs() { return logs_; }
  Position last() const { return last_; }
  std::size_t waiting() const;
  const RecentKeys& recent_keys() const { return recent_keys_; }

  FateCounts fates{};
  std::vector<Event> events;  ///< Fallbacks, and the receipts of the messages that found no device.
  FateWriter records;         ///< Of what it has seen leave.
  Grants grants;

 private:
  struct Reader {
    DeviceName name;
    DeviceHead head;  ///< Without the names.
    Position needed_after = 0;
    bool is_connected = false;
    std::unordered_map<Position, bool> listed;  ///< Each with whether it was sent.
  };

  void add_entry(const std::shared_ptr<const Message>& message);
  Claims claims_on(const UserLog& log, const Message& message) const;
  UserLog& make_log(const DeviceName& address, Time now);

  void on_leave(const LogEntry& entry, Fate fate, Time time, Claims ended) override;
  bool wants_receipts(const Message& message, Fate fate) override;
  bool has_room_for_departure(RecordKind /*kind*/) const override { return !is_internal(user_); }

  Workspace workspace_;
  std::string user_;
  Limits limits_;
  UserState saved_;
  std::vector<Reader> readers_;
  RecentKeys recent_keys_;
  Entries entries_;
  Position last_ = 0;
  UserLogs logs_;
};

}  // namespace ramen::shared
