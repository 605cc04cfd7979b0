#pragma once

#include <array>
#include <deque>
#include <list>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/catch_up.hpp"
#include "core/changes.hpp"
#include "core/event.hpp"
#include "core/fate_records.hpp"
#include "core/holds.hpp"
#include "core/internal_users.hpp"
#include "core/pace.hpp"
#include "core/quotas.hpp"
#include "core/retained_reading.hpp"
#include "core/stats.hpp"
#include "core/storm_limit.hpp"
#include "core/text.hpp"
#include "core/topic_changes.hpp"
#include "core/topic_logs.hpp"
#include "core/user.hpp"

namespace ramen {

class Retention;

inline constexpr std::size_t max_shards = 256;

inline std::size_t shard_of(std::string_view user, std::size_t shards) {
  return shards == 1 || is_internal(user) ? 0 : (stable_hash(user) >> 16U) % shards;
}

/// The users of one thread: their devices, the logs that those read, and the mailboxes of those that are connected.
/// Parts of the gateway keep their mailboxes while they are offline too.
class Shard {
 public:
  struct Options {
    std::size_t index = 0;  ///< It has the users for which `shard_of` gives this.
    std::size_t count = 1;
    bool saved = false;              ///< Whether a store keeps it, and so collects its changes.
    std::uint64_t seed = 0;          ///< For epochs. It must differ from shard to shard, and from run to run.
    bool is_shared = false;          ///< See `Sharing`.
    Retention* retention = nullptr;  ///< A shared store has none.
  };

  /// Identifies what was saved to `confirm_saved`.
  struct SaveTicket {
    std::string user;
    std::uint64_t stamp = 0;
    std::vector<std::pair<DeviceName, Seq>> last_seqs;
  };

  struct ChangedTopics {
    DeviceTopics topics;
    bool must_be_saved = false;  ///< Before it is answered.
  };

  /// Fills a new shard from a store.
  class Restorer;

  /// Moves devices and messages in and out, on a store that several gateways share.
  class Sharing;

  Shard(const Limits& limits, Quotas& quotas, Options options);

  /// `listener` hears of the events that have a subscriber in any shard. It must not call this one.
  void on_event(std::function<void(const Event&)> listener) { event_listener_ = std::move(listener); }

  /// Adds messages to their logs here, and to the mailboxes that read those. Positions must rise from call to call.
  void deliver(std::span<const Publication> publications, Time now);

  /// Offers a volatile message to the connected devices that it is for.
  void deliver_volatile(const Publication& publication, Time now);

  /// Sends what `make` gives for a `$presence` topic to those for whom some of its changes were left out.
  void tell_stale_presence(const std::function<Publication(const std::string& topic)>& make, Time now);

  /// The store has the page's messages for as long as they are in `kept`.
  Retained read_retained(const RetainedQuery& query, std::vector<MessageRef>& kept, Time now);

  /// Gives the device to `receiver`, in place of any other. Throws `Error` past a limit, having changed nothing.
  Device& connect(const ConnectRequest& request, Receiver& receiver, Time now);
  void disconnect(Device& device, Time now, CloseReason reason = CloseReason::closed);

  /// Of a connected device.
  static Opened opened(const Device& device);

  /// The next thing to send to a connected device. Nothing, too, while its reserved numbers are used up, or a payload
  /// must first be read.
  std::optional<Delivery> take(Device& device, Time now);

  /// Returns how many messages are still pending. Throws `Error` for a number that was never given, or a wrong epoch.
  std::size_t ack(const Ack& ack, Time now);

  /// Only adding a topic creates the device. Throws `Error` past a limit.
  ChangedTopics change_topics(const TopicChange& change, Time now);

  /// Gives the user's grants, and has all the user's devices follow. Throws `Error` past a limit.
  TopicSet change_grants(const GrantChange& change, Time now);

  /// `device_id` chooses the device whose pending messages are listed. With a `query`, each device has its `fates`.
  UserReport report(std::string_view user, std::string_view device_id, Time now, const FateQuery* query = nullptr);

  /// Forgets the user's devices, mail and grants.
  void erase(const std::string& user, Time now);

  /// Whether the device must be saved before an ack is answered, even one that only repeats another. That is rare.
  bool has_unsaved_ack(const DeviceKey& key);

  // Fates.

  /// Adds what is pending here. What has ended is in the records.
  void read_pending(Fates& fates, Time now);

  struct LogScan {
    MapScan users;
    MapScan topics;
  };

  /// Adds those for whom the message is pending here. It looks at some logs in each call, and gives true once it has
  /// looked at all.
  bool find_pending(RecipientSearch& found, LogScan& scan) const;

  /// The records of what has ended since the last call. They must be saved with or before the devices.
  std::string take_fates() { return fates_.take(); }
  std::size_t fate_bytes() const { return fates_.frames().size(); }

  /// Makes the events of some fallbacks that are due, and gives their users, who must be saved in one step with them.
  /// Those whose payloads must first be read are made by the next call after that.
  std::vector<std::string> fall_back(Time now);
  bool forget(std::string_view user, std::string_view device_id, Time now);

  /// Expires messages, gives offline devices' receipts and forgets unseen devices, for about `most_work` users, logs
  /// and devices. False if more is due.
  bool sweep(Time now, std::size_t most_work);

  MailboxStats stats() const;

  /// How many messages have expired in each queue before they were taken, since this was last called.
  TextMap<std::size_t> take_expired() { return std::exchange(expired_in_queues_, {}); }

  /// Whose publishers must wait, if that has changed since the last call.
  std::optional<Holds> take_holds();
  bool have_holds_changed() const { return have_holds_changed_; }

  // Payloads that are only in the store.

  bool wants_payloads() const { return !is_reading_ && (!payload_waiters_.empty() || !fallback_reads_.empty()); }

  /// The messages whose payloads must be read, once `wants_payloads`. Then call `finish_read`, as `MessagePool`'s.
  /// `on_added` is told where each is.
  MessagePool::Messages start_read(const std::function<void(const Device&, LogEntry&)>& on_added = {});
  void finish_read(std::span<const std::shared_ptr<const Message>> whole);

  // Saving.

  /// With `numbers`, also the users that have only given numbers, which is worth saving just before a clean stop.
  Changes take_changes(bool numbers);
  const User* find(std::string_view user) const;

  /// Adds those of a user's records that have changed, which must be saved in one step. From here on they count as
  /// clean. With a `ticket` it also adds the devices that are low on numbers, and fills the ticket.
  void save(const std::string& user, std::vector<Record>& records, SaveTicket* ticket = nullptr);
  void confirm_saved(const SaveTicket& ticket);

  /// Whether a connected device should be saved soon, so that it never has to wait for numbers.
  static bool is_low_on_numbers(const Device& device) {
    return device.loaded && device.loaded->mailbox.last_seq() + seq_block / 2 > device.reserved_seq;
  }

 private:
  class MailboxObserver;
  class LogObserver;

  /// `connected`, or else by which TTL it is forgotten. Those two groups are in the order last seen.
  enum DeviceGroup : std::uint8_t { connected, lasting, ephemeral };

  struct PacedDevice {
    Device* device = nullptr;
    Pace pace;
  };

  /// What one `Gain` brings.
  struct Gained {
    std::vector<EntryRef> entries;
    Gap gap = Gap::none;
  };

  /// How many offline devices list a message in a log. Only a replay has any.
  using CountListed = std::function<std::uint32_t(const Log&, Position)>;

  bool owns(std::string_view user) const { return shard_of(user, options_.count) == options_.index; }
  const Limits& limits_of(const User& user) const { return user.is_queue ? queue_limits_ : limits_; }

  /// Departures only help operators, so they get little room. Past it, the topics that have had some longest forget
  /// theirs.
  std::size_t departure_budget() const { return most_index_bytes(limits_) / 64 / options_.count; }

  User& make_user(const std::string& name);
  Device* find_device(const DeviceKey& key);
  Receiver* end_connection(Device& device, CloseReason reason, Time now);
  void detach(Device& device, CloseReason reason, Time now);
  void wake_for_event(Device& device);
  void update_charges();

  // shard_routing.cpp
  MessageRef keep(const Publication& publication);
  void fan_out(std::span<const MessageRef> messages, Time now, const CountListed& listed = {},
               Log::Arrival arrival = Log::Arrival::usual);
  void fan_out_on(TopicLog& log, std::span<const MessageRef> messages, Time now, const CountListed& listed = {},
                  Log::Arrival arrival = Log::Arrival::usual);
  void pass_on_loss(const MessageRef& notice, Time now, const CountListed& listed);
  EntryRef append(TopicLog& log, const MessageRef& message, Time now, const CountListed& listed, Log::Arrival arrival);
  void route(User& user, const MessageRef& message, Time now, std::uint32_t listed = 0);
  Claims claims_on(const User& user, const UserLog& log, const Message& message, std::uint32_t listed) const;
  UserLogs& make_logs(User& user);
  UserLog& make_log(User& user, const DeviceName& address, Time now);
  void enqueue(Device& device, std::span<const EntryRef> entries, Time now);
  static bool is_for(const Device& device, const Message& message);

  // shard_retained.cpp
  void gain_retained(Device& device, std::span<const Gain> gains, Time now);
  void gain(Device& device, std::span<const Gain> gains, Time now, const std::function<Gained(const Gain&)>& read);
  std::vector<MessageRef> borrow(const Retained& retained);

  // shard_volatile.cpp
  void offer(const User& user, const std::shared_ptr<const Message>& message, Time now);
  void offer(const TopicLog& log, const std::shared_ptr<const Message>& message, Time now);
  void offer(Device& device, const std::shared_ptr<const Message>& message, Time now);
  std::optional<Delivery> take_volatile(Device& device, Time now);
  void expire_volatile(Device& device, Time now);
  void drop_volatile(Device& device);

  // shard_notes.cpp
  void deliver_note(const Publication& publication, Time now);
  void apply_notes(User& user, std::span<const std::shared_ptr<Message>> notes, Time now);
  void apply_note(TopicLog& log, const Message& note, Time now);
  void withdraw(Device& device, std::span<const MessageId> ids, Time now);
  void withdraw(Device& device, const Message& note, Time now);
  void finish_acks(Device& device, Time now);
  void schedule_fallback(const User& user, const LogEntry& entry);
  void cancel_fallback(const User& user, const Message& message);

  // shard_fates.cpp
  FateWriter& fates_of(Device& device);
  void record_on_topic(std::span<const MessageRef> messages, bool has_subscriber);

  // shard_devices.cpp
  static Mailbox::Owner owner_of(const User& user);
  static Source source_of(Log& log);
  Device& make_device(const DeviceKey& key, bool is_ephemeral, Time now);
  Device& add_device(User& user);
  void remove_device(Device& device, Time now);
  void erase_device(Device& device, Time now);
  void uncount(const Mailbox& mailbox);
  void touch(Device& device, Time now);
  void move_to_group(Device& device, DeviceGroup group);
  std::vector<Source> sources_of(const Device& device, const DeviceHead& head) const;
  LoadedDevice& load(Device& device, Time now, bool takes_waiting = false);
  DeviceState state_for_run(const Device& device) const;
  DeviceState state_of(const Device& device, bool claims) const;
  void park(Device& device, Time now);
  void refresh(Device& device, Time now);
  void unload(Device& device, Time now);
  void join_lists(Device& device, const DeviceState& state);
  std::uint64_t new_epoch();

  // shard_sweeping.cpp
  Time forget_time(DeviceGroup group) const;
  void sweep_user(User& user, Time now);
  void expire_logs(User& user, Time now);
  void sweep_logs(User& user, Time now);
  void start_visits(TopicLog& log);
  void visit_next(Time now);
  void schedule(User& user, Time due);

  // shard_flow.cpp
  bool may_exceed(Device& device, std::size_t excess, Time now);
  std::optional<Delivery> take_behind(Device& device, Time now);
  void check_paces(Time now);
  void set_holding(Pace& pace, bool holds);
  void end_pace(Device& device, Time now);
  void await_payloads(Device& device);
  void evict();

  // shard_topics.cpp
  void check_room_for(const DeviceKey& key, const TopicSet& topics);
  void check_room_for_backlog(const Device& device) const;
  static TopicSet topics_of(const Device& device);
  static DeviceTopics topics_apart(const Device* device);
  const Grants* grants_for(const std::string& user, const std::optional<Grants>& given) const;
  void set_grants(User& user, TopicSet topics);
  bool is_room_scarce() const { return quotas_.is_half_full(limits_); }
  bool may_pass_share(const User& user) const;
  void trim_to_share(User& user, Time now);
  void set_topics(Device& device, TopicSet topics, Time now);
  void apply_topics(Device& device, const NewTopics& topics, Time now);
  void take_back(Device& device, const NewTopics& topics, Time now);

  // shard_saving.cpp
  void mark_dirty(User& user);
  void mark_dirty(Device& device);
  void mark_logs_dirty(User& user);
  void mark_unsaved(Device& device);

  // shard_events.cpp
  bool has_subscribers(EventKind kind) const;
  void count_event_subscriber(const TopicSet& topics, bool joins);
  void report_presence(const User& user, const DeviceProfile& profile, std::optional<CloseReason> ended);
  void report_fate(const User& user, const DeviceName* device, const Message& message, Fate fate);

  const Limits& limits_;
  Limits queue_limits_;
  Quotas& quotas_;
  Options options_;
  Run run_;

  // Each of these refers to those before it.
  MessagePool pool_;
  Log::Totals log_totals_;
  TopicLogs topics_;
  TextMap<User> users_;
  std::array<std::list<Device>, 3> devices_;  ///< By `DeviceGroup`.

  std::set<std::pair<Time, std::string_view>> agenda_;           ///< Users by `due`.
  std::set<std::tuple<Time, Position, std::string>> fallbacks_;  ///< When each is due, its message and its user.
  std::list<MessageRef> fallback_reads_;                         ///< Those that are due, and need their payloads.
  std::vector<std::shared_ptr<Message>> ack_notes_;              ///< Of the ack under way.
  FateWriter fates_;
  StormLimit storms_;
  std::set<Device*> stale_devices_;  ///< Connected ones whose volatile queue `has_stale`.
  std::deque<std::string> visits_;   ///< The keys of the topics whose offline devices are being visited.
  std::size_t work_ = 0;             ///< Of the sweep under way.
  Position position_ = 0;            ///< Of the last message delivered.

  std::uint64_t last_ticket_ = 0;
  std::map<std::uint64_t, PacedDevice> paces_;  ///< By `pace_ticket`.
  Time paces_checked_at_;
  bool have_holds_changed_ = false;
  std::map<std::uint64_t, Device*> payload_waiters_;  ///< By `read_ticket`.
  std::uint64_t last_served_ticket_ = 0;              ///< By the read under way.
  bool is_reading_ = false;

  Changes changes_;
  TextMap<std::vector<std::string>> removed_devices_;  ///< The names of the records to delete, by user.
  std::uint64_t stamp_ = 0;                            ///< Of the last change that must be saved.

  std::size_t slot_bytes_ = 0;  ///< Of the mailboxes, without their messages.
  std::size_t list_bytes_ = 0;  ///< Of what offline devices list.
  std::size_t grant_bytes_ = 0;
  Charge index_charge_;
  Charge mailbox_charge_;
  Charge header_charge_;
  Charge subscription_charge_;
  Charge device_count_;
  std::vector<Charge> event_subscribers_;
  std::function<void(const Event&)> event_listener_;
  MailboxStats stats_;  ///< Its `pending` leaves out the offline devices.
  TextMap<std::size_t> expired_in_queues_;
};

}  // namespace ramen
