#pragma once

#include <memory>
#include <vector>

#include "gateway/base/lifetime.hpp"
#include "gateway/store/shared/live_logs.hpp"

namespace ramen::shared {

class DeviceFeed;

struct Subscription {
  std::string topic;
  Hold hold;
  LiveLogs::Ref log;
};

/// In the order of their topics.
using Subscriptions = std::vector<Subscription>;

/// The entries of its user's log that a connected device has met, and that the store may still have.
class Untrimmed {
 public:
  struct Trash {
    std::vector<Position> positions;  ///< The first ones, up to any that is still needed.
    std::size_t weight = 0;
    std::size_t all_weight = 0;  ///< Of all that the device is done with.
  };

  /// With what a device that has just caught up has pending.
  void start(const Mailbox& mailbox);

  /// Positions must rise.
  void add(const Message& message, bool is_own);

  /// The log may have anything up to `position`.
  void block(Position position) { entries_.assign(1, {position, 0}); }

  /// `pending` is sorted.
  Trash trash(const std::vector<Position>& pending, const PassedOver& passed_over) const;

  /// Forgets those up to `position` that are not `pending`: they have been deleted, or a summary accounts for them.
  void erase(Position position, const std::vector<Position>& pending);

  /// The `as_of` of the last such summary.
  Position tidied_to = 0;

 private:
  struct Entry {
    Position position;
    std::size_t weight;  ///< 0 for a run of entries that it may not delete, under the position of the last.
  };

  std::vector<Entry> entries_;
};

/// A device that is in this loop's shard: while it is connected, or for the moment in which something is done to it.
/// Destroying it takes it out, and saves nothing.
struct HeldDevice final : Receiver {
  HeldDevice(Context& own, DeviceKey name) : context(own), key(std::move(name)) {}
  ~HeldDevice();
  HeldDevice(const HeldDevice&) = delete;
  HeldDevice& operator=(const HeldDevice&) = delete;

  /// Its record as of now, with its positions at what has been delivered.
  DeviceRecord record(Position loss_position);

  /// Roughly the size of that.
  std::size_t record_bytes() const;

  /// With `is_held`, it is under this one's lease.
  StoredDevice stored(const DeviceRecord& record, bool is_held) const;

  /// The positions of what it has yet to acknowledge in its user's log, sorted.
  std::vector<Position> pending_for_user() const;

  /// `subscriptions`, `dropped` and `kept`.
  Subscriptions all_holds() const;

  /// Moves holds between `dropped` and `kept`, by what it has pending now.
  void sort_dropped();

  void on_ready(bool urgent) override;
  bool is_reading() const override;
  void on_detached(CloseReason reason) override;
  void on_renewed(const Principal& token) override;
  void on_topics_changed(const std::string& user, const DeviceTopics& topics) override;

  /// Whether it may be sent nothing just now.
  bool must_wait() const { return needs_repair || doubts > 0 || take_backs > 0; }

  void add_left(LiveLogs::Ref log);

  /// Stops listening to the `left` logs that it has nothing of.
  void sort_left();

  Receiver* receiver = nullptr;  ///< With `feed`, null unless it is connected.
  bool is_told = true;           ///< The receiver knows that there is something to take.
  bool needs_repair = false;     ///< The store may have lost it, or a hold of its. Until then it is sent nothing.
  bool is_leaving = false;       ///< Its next save is its last.
  bool is_save_queued = false;
  std::uint32_t doubts = 0;         ///< How often since its last save a grant may have been taken back unheard.
  std::uint32_t take_backs = 0;     ///< Those that have been heard of, and have yet to be made.
  std::uint32_t changed_bytes = 0;  ///< Of the records that its last change of topics took.
  Device* device = nullptr;
  DeviceFeed* feed = nullptr;

  Context& context;
  const DeviceKey key;
  std::string lease;
  LiveLogs::Ref user_log;
  Subscriptions subscriptions;
  Subscriptions dropped;            ///< To let go of, once a save has shown that it no longer has them.
  Subscriptions kept;               ///< See `KeptHold`.
  std::vector<LiveLogs::Ref> left;  ///< The logs of topics that it has dropped, where something may yet be withdrawn.
  std::list<HeldDevice*>::iterator leaver;  ///< Its place in the context, while it has any.
  Backlog backlog;
  Untrimmed untrimmed;
  std::uint64_t run = 0;
  Time held_at;
  Time connected_at;
  Time saved_at;
};

}  // namespace ramen::shared
