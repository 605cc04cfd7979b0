#pragma once

#include <list>
#include <memory>
#include <string>
#include <vector>

#include "core/shard.hpp"
#include "core/shared/topic_replay.hpp"
#include "core/shared/user_replay.hpp"

namespace ramen {
namespace shared {

/// The replayed logs that a device's mailbox was filled from. They must outlive what it has of them.
struct Backlog {
  /// Frees those that it has nothing of any more.
  void shrink();

  std::shared_ptr<UserReplay> user;
  std::list<TopicReplay> topics;
};

/// What has been read of a topic's log.
struct TopicSource {
  std::string_view topic;
  const UserState* saved = nullptr;
  const Entries* entries = nullptr;
  bool is_gone = false;  ///< The store no longer has the log, and so none of its marks.
};

}  // namespace shared

/// A shard on a shared store has only the devices that its loop holds, each with a mailbox. Once a device is in, it is
/// worked on as on any store.
class Shard::Sharing {
 public:
  explicit Sharing(Shard& shard) : shard_(shard) {}

  shared::Workspace workspace() const { return {shard_.pool_, shard_.log_totals_, shard_.limits_}; }

  /// A device that has been sent nothing, and reads its user's log after `position`.
  shared::DeviceRecord new_device(const DeviceName& name, bool is_ephemeral, Position position, Time now);

  /// Has a device catch up on `backlog.user`, on `topics`, which are all that it holds or lists, and on `losses`. From
  /// here on it gets what is delivered. If it is `connecting`, it takes what waits for it.
  Device& adopt(const std::string& user, shared::DeviceRecord record, std::span<const shared::TopicSource> topics,
                const shared::Entries& losses, const ConnectRequest* connecting, shared::Backlog& backlog, Time now);

  /// Gives it messages of a topic that came before it subscribed.
  void add_missed(Device& device, std::string_view topic, const shared::Entries& entries, shared::Backlog& backlog,
                  Time now);

  /// Gives it what `read` finds for each of its gains, in the log of that topic.
  void gain(Device& device, std::span<const Gain> gains, const std::function<Retained(const Gain&)>& read,
            shared::Backlog& backlog, Time now);

  const Limits& limits_of(const Device& device) const { return shard_.limits_of(*device.user); }

  /// All that is pending is in its lists. The caller adds its positions and holds. From here on it counts as clean.
  shared::DeviceRecord record_of(Device& device, Time now);

  /// Ends any connection, as if the device had been given to `reason`.
  void detach(Device& device, CloseReason reason, Time now) { shard_.detach(device, reason, now); }

  /// Takes a device out, with no event and no word to its receiver.
  void release(Device& device, Time now);

  /// Brings into the cache what delivering to these users will need.
  void prefetch(std::span<const std::string_view> users);

  /// Gives a log's new entries to its readers.
  void deliver(std::string_view log, std::span<const std::shared_ptr<const Message>> entries, Time now);

  /// Offers a volatile message to a log's readers.
  void deliver_volatile(std::string_view log, const std::shared_ptr<const Message>& message, Time now);

  /// Call after a run of `deliver`.
  void finish_delivering();

  /// A log's entries after `heard` have been replayed into `saved` before they came here.
  void miss(std::string_view log, const UserState& saved, Position heard, Time now);

  /// The part of that which is for a device that has dropped `topic` too.
  void miss_withdrawals(Device& device, std::string_view topic, const UserState::Log& saved, Time now);

  /// The store may have lost something of the device's.
  void reset(Device& device);

  std::vector<Device*> readers_of(std::string_view log);

  /// The users who have a device that has changed since its last record.
  std::vector<std::string> take_changed_users();

  /// As the shard's own, with the log that each message is in.
  MessagePool::Messages start_read(std::vector<std::string>& logs);

  /// Takes a withdrawn message from a device that does not read the log which has the note.
  void withdraw(Device& device, const MessageId& id, Time now) { shard_.withdraw(device, {&id, 1}, now); }
  void withdraw(Device& device, const Message& note, Time now) { shard_.withdraw(device, note, now); }

  /// The records of fates that a device has gathered. The shard's own are those of the devices that it has forgotten.
  static std::string take_fates(Device& device);
  static std::size_t fate_bytes(const Device& device) {
    return device.loaded->fates ? device.loaded->fates->frames().size() : 0;
  }

  void count_unacked() { ++shard_.stats_.unacked; }

  /// Counts what a replay for `user` has seen leave.
  void count(const std::string& user, const shared::FateCounts& fates);

 private:
  static bool is_in(const LogEntry& entry, std::string_view topic, const UserState::Log& saved);
  void deliver_mail(std::string_view log, std::span<const std::shared_ptr<const Message>> entries, Time now);
  void deliver_notes(std::string_view log, std::span<const std::shared_ptr<const Message>> notes, Time now);
  void give_receipts(const User& user, const shared::DeviceRecord& record, TopicLog& log, Time now);
  void miss(Device& device, std::string_view topic, const UserState::Log& saved, Position heard, Position as_of,
            Time now);

  Shard& shard_;
};

}  // namespace ramen
