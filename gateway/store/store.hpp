#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "core/chat.hpp"
#include "core/device.hpp"
#include "core/error.hpp"
#include "core/fates.hpp"
#include "core/gateway_status.hpp"
#include "core/presence.hpp"
#include "core/retained_reading.hpp"
#include "core/revocations.hpp"
#include "core/stats.hpp"
#include "core/text.hpp"
#include "gateway/base/done.hpp"

namespace ramen {

class Loop;

/// A connected device's side of its mailbox. Destroying it disconnects the device.
class Feed {
 public:
  virtual ~Feed() = default;

  /// The next thing to send, which counts as sent. After nothing, the receiver is told when there is more.
  virtual std::optional<Delivery> take(Time now) = 0;

  virtual void set_round_trip(Duration time) = 0;

  /// Disconnects now. The receiver hears no more.
  virtual void close(CloseReason reason) = 0;
};

/// Hears of the messages in the rooms that it watches.
class RoomListener {
 public:
  /// Messages may be missed or repeated; their indexes show it.
  virtual void on_chat(const std::string& room, const ChatMessage& message) = 0;

  /// The room has messages up to `last`.
  virtual void on_room_reached(const std::string& room, ChatIndex last) = 0;

  /// The room has been deleted. The next entry under its name comes after `index`.
  virtual void on_room_cleared(const std::string& room, ChatIndex index) = 0;

  virtual void on_room_event(const RoomEvent& event) = 0;

 protected:
  ~RoomListener() = default;
};

/// Who is on each topic, through any of the gateways that share a store.
class SharedPresence {
 public:
  class Listener {
   public:
    /// For all gateways together. Only one of them is told.
    virtual void on_presence_changed(const PresenceChange& change) = 0;

    /// The store may have lost what it was told. Call `set` for all who are here.
    virtual void on_presence_lost() = 0;

   protected:
    ~Listener() = default;
  };

  virtual void set_listener(Listener& listener) = 0;

  /// Whether the user is there through this loop.
  virtual void set(const PresenceChange& change) = 0;
  virtual void read(const PresenceQuery& query, Done<PresencePage> done) = 0;

 protected:
  ~SharedPresence() = default;
};

/// Where each of the gateways that share a store leaves its latest status for the others.
class StatusBoard {
 public:
  /// It takes the place of the one with the same id.
  virtual void post(const GatewayStatus& status) = 0;
  virtual void remove(const std::string& id) = 0;
  virtual void read(Done<std::vector<GatewayStatus>> done) = 0;

 protected:
  ~StatusBoard() = default;
};

/// One event loop's way to the store. A call about a user must be made on that user's loop.
class Store {
 public:
  virtual ~Store() = default;

  /// Done once the messages are safe; by then they are in order, and ahead of any published later.
  /// A repeated idempotency key gives the first id. The store may keep a `Message` even after an error, so to try
  /// again, give it an `unstored_copy`. Notes come by themselves, and are taken even when it is full.
  virtual void publish(std::vector<Publication> publications, Done<std::vector<MessageId>> done) = 0;

  /// Passes volatile messages to the loops that have their devices. Nothing is written.
  virtual void broadcast(std::vector<Publication> publications, Done<Nothing> done) = 0;

  virtual void read_retained(const RetainedQuery& query, Done<Retained> done) = 0;

  // Each is null if no other gateway has this store.
  virtual SharedPresence* shared_presence() = 0;
  virtual StatusBoard* status_board() = 0;

  /// `opened` comes once the request's effects are safe, unless the feed has gone or been detached by then.
  /// Nothing may be taken until then.
  virtual std::unique_ptr<Feed> connect(const ConnectRequest& request, Receiver& receiver, Done<Opened> opened) = 0;

  /// Gives the number of messages still pending.
  virtual void ack(const Ack& ack, Done<std::size_t> done) = 0;
  virtual void change_topics(const TopicChange& change, Done<DeviceTopics> done) = 0;

  /// Gives the user's grants, once all the user's devices have them.
  virtual void change_grants(const GrantChange& change, Done<TopicSet> done) = 0;

  /// `device_id` chooses the device whose pending messages are listed.
  virtual void report(const std::string& user, const std::string& device_id, Done<UserReport> done) = 0;

  /// Gives whether there was such a device.
  virtual void forget(const std::string& user, const std::string& device_id, Done<bool> done) = 0;

  /// Forgets the user's devices, mail, grants, read marks and fates.
  virtual void erase(const std::string& user, Done<Nothing> done) = 0;

  /// A query about a topic names one message. It must be put to every loop, unless one `knows_all_messages`.
  virtual void read_fates(const FateQuery& query, Done<Fates> done) = 0;

  /// The same holds here. It is the first step in finding a message by its id, and may leave all to the second.
  virtual void find_pending(const MessageId& id, Done<RecipientSearch> done) = 0;
  virtual bool knows_all_messages() const = 0;

  /// The second, on any one loop. It may miss a message that is old, and may name a user who has been erased.
  virtual void find_recorded(RecipientSearch found, Done<RecipientSearch> done) = 0;

  /// Passes it on to the `Revocations` of later runs, and of other gateways.
  virtual void keep_revocation(const Revocation& revocation, Done<Nothing> done) = 0;

  /// Adds to the room's history, moves its author's mark there, and publishes on its topic. A repeated idempotency key
  /// gives the first message.
  virtual void post(ChatPost post, Done<ChatMessage> done) = 0;
  virtual void history(HistoryQuery query, Done<HistoryPage> done) = 0;
  virtual void watch_room(const std::string& room, bool watched) = 0;

  /// Gives whether the room had the post, or what is left of it; or whether there was such a room. It is done even when
  /// the store is full.
  virtual void delete_chat(ChatDeletion deletion, Done<bool> done) = 0;

  /// Gives how many posts are still unread.
  virtual void mark_read(ReadMark mark, Done<std::size_t> done) = 0;
  virtual void list_rooms(RoomsQuery query, Done<std::vector<RoomSummary>> done) = 0;
  virtual void tell_room(const RoomEvent& event) = 0;

  /// Asks for a lease that only one of the gateways on this store may have, and gives whether this one has it.
  /// It keeps it by asking every second.
  virtual void claim_lease(const std::string& lease, Done<bool> done) = 0;

  /// Called at each `tick_interval`.
  virtual void tick() = 0;

  /// The last call: saves what is worth keeping over a restart.
  virtual void stop(std::function<void()> stopped) = 0;

  /// How many messages this loop has found expired in each queue before they were taken, since the last call.
  virtual TextMap<std::size_t> take_expired() = 0;

  virtual void add_stats(StoreStats& stats) = 0;
};

/// What all loops' stores share: a SQLite file, memory, or Redis.
class StoreBackend {
 public:
  virtual ~StoreBackend() = default;

  /// Called for each loop in turn, before any runs.
  virtual std::unique_ptr<Store> attach(std::size_t index, Loop& loop, RoomListener& rooms) = 0;

  /// Why it cannot accept and deliver now, if it cannot. Any thread may ask.
  virtual std::optional<Error> health_error() const = 0;

  /// A random name that the store was given when it was created. Empty while it is not known. Any thread may ask.
  virtual std::string identity() const = 0;

  /// After every loop has stopped. Returns whether all was saved.
  virtual bool close() = 0;
};

}  // namespace ramen
