#pragma once

#include <array>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/event.hpp"
#include "core/internal_users.hpp"
#include "core/quota.hpp"
#include "core/shares.hpp"
#include "core/stats.hpp"
#include "core/text.hpp"
#include "core/topic_index.hpp"
#include "core/user.hpp"

namespace ramen {

inline constexpr std::size_t max_shards = 256;

inline std::size_t shard_of(std::string_view user, std::size_t shards) {
  return shards == 1 || is_internal(user) ? 0 : (stable_hash(user) >> 16U) % shards;
}

/// What all shards draw on.
struct Quotas {
  Quota stored_bytes;
  Quota subscription_bytes{&stored_bytes};
  Shares<Quota> client_bytes;  ///< Of `stored_bytes`, what each user's tokens have posted. For one thread at a time.
  Quota devices;
  std::array<Quota, event_topics.size()> event_subscribers;
};

/// The users of one thread: their devices, subscriptions and mailboxes. `shard_saving.cpp` has the part that lets a
/// store keep them.
class Shard {
 public:
  struct Options {
    std::size_t index = 0;  ///< It has the users for which `shard_of` gives this.
    std::size_t count = 1;
    bool saved = false;  ///< Whether a store keeps it, and so collects its changes.
  };

  /// What has changed. Once the users' states are saved, this shard no longer needs the released messages.
  struct Changes {
    std::vector<std::string> users;
    std::vector<Position> released;
  };

  /// Identifies a state to `confirm_saved`.
  struct SaveTicket {
    std::string user;
    std::uint64_t stamp = 0;
    std::vector<std::pair<DeviceName, Seq>> last_seqs;
  };

  /// What a user is charged while messages wait for a first device.
  static constexpr std::size_t waiting_user_bytes = sizeof(Mailbox) + 2 * sizeof(User);

  Shard(const Limits& limits, Quotas& quotas, Options options);

  /// `listener` hears of the events that have a subscriber in any shard. It must not call this one.
  void on_event(std::function<void(const Event&)> listener) { event_listener_ = std::move(listener); }

  /// Puts messages in the mailboxes of their recipients here. Positions must rise from call to call.
  void deliver(std::span<const Publication> publications, Time now);

  /// Gives the device to `receiver`, in place of any other. Throws `Error` past a limit, having changed nothing.
  Device& connect(const ConnectRequest& request, Receiver& receiver, Time now);
  void disconnect(Device& device, Time now, CloseReason reason = CloseReason::closed);

  /// The next thing to send to a connected device. Nothing, too, while its reserved numbers are used up.
  std::optional<Delivery> take(Device& device, Time now);

  /// Returns how many messages are still pending. Throws `Error` for a number that was never given.
  std::size_t ack(const DeviceKey& key, Seq seq, Time now);

  /// Returns the device, which only adding a topic creates. Throws `Error` past a limit.
  Device* change_topics(const TopicChange& change, Time now);

  /// `device_id` chooses the device whose pending messages are listed.
  UserReport report(std::string_view user, std::string_view device_id, Time now);
  bool forget(std::string_view user, std::string_view device_id, Time now);

  /// Expires messages and forgets unseen devices, for at most `max_users`. False if more are due.
  bool sweep(Time now, std::size_t max_users);

  const MailboxStats& stats() const { return stats_; }

  /// How many messages have expired in each queue before they were taken, since this was last called.
  TextMap<std::size_t> take_expired() { return std::exchange(expired_in_queues_, {}); }

  // Saving and restoring.

  /// With `numbers`, also the users that have only given numbers, which is worth saving just before a clean stop.
  Changes take_changes(bool numbers);
  const User* find(std::string_view user) const;

  /// The present state of a user that exists. From here on the user counts as clean.
  UserState save(std::string_view user);
  SaveTicket ticket(const UserState& state) const;
  void confirm_saved(const SaveTicket& ticket);

  /// Fills a new shard from its users' saved states and all stored messages, in order of position.
  void restore(std::vector<UserState> states, std::span<const Publication> log, Position last, Time now);

 private:
  class MailboxObserver;

  bool owns(std::string_view user) const { return shard_of(user, options_.count) == options_.index; }
  MessageRef hold(const Publication& publication);
  void route(const MessageRef& message, const std::vector<std::string>& users, Time now);
  void fan_out(std::span<const MessageRef> messages, Time now);
  void enqueue(User& user, Device* device, std::span<const MessageRef> messages, Time now);
  void claim_waiting(Device& device, Seq handled, Time now);
  User& make_user(const std::string& name);
  Mailbox& make_waiting(User& user);
  Device* find_device(const DeviceKey& key);
  Device& make_device(const DeviceKey& key, bool ephemeral, Time now);
  Device& add_device(User& user);
  void remove_device(Device& device, Time now);
  void touch(Device& device, Time now);
  Time forget_time(const Device& device) const;
  void expire(User& user, Time now);
  void sweep_user(User& user, Time now);
  void schedule(User& user, Time due);
  void mark_dirty(User& user);
  void mark_unsaved(Device& device);
  void count_entry(const Message& message);
  void uncount_entry(const Message& message);
  void update_charges();
  void detach(Device& device, CloseReason reason);

  // shard_topics.cpp
  void check_room_for(const DeviceKey& key, const TopicSet& topics);
  bool is_room_scarce() const;
  bool may_pass_share(const User& user) const;
  void hold_to_share(User& user, Time now);
  void set_topics(Device& device, TopicSet topics);
  void apply_topics(Device& device, const ConnectRequest& request, Time now);
  void pass_on_loss(const MessageRef& notice, Time now);

  // shard_events.cpp
  bool is_wanted(EventKind kind, const User& user) const;
  void count_event_subscriber(const TopicSet& topics, bool joins);
  void report_presence(const Device& device, std::optional<CloseReason> ended);
  void report_fate(const User& user, const Device* device, const Message& message, Fate fate);

  const Limits& limits_;
  Limits queue_limits_;
  Quotas& quotas_;
  Options options_;
  Changes changes_;  ///< Before `users_`, whose messages report to it as they go.
  TextMap<User> users_;
  TopicIndex<Device> index_;
  std::set<std::pair<Time, std::string_view>> agenda_;  ///< Users by `due`.
  Position position_ = 0;                               ///< Of the last message delivered.
  std::uint64_t stamp_ = 0;                             ///< Of the last change that must be saved.
  std::size_t waiting_mailboxes_ = 0;
  std::size_t mailbox_bytes_ = 0;  ///< Of the entries, without their messages.
  std::size_t topic_bytes_ = 0;    ///< Of the devices' own copies.
  Charge entry_bytes_;
  Charge subscription_bytes_;
  Charge device_count_;
  std::vector<Charge> event_subscribers_;
  std::function<void(const Event&)> event_listener_;
  bool restoring_ = false;
  MailboxStats stats_;
  TextMap<std::size_t> expired_in_queues_;
};

}  // namespace ramen
