#pragma once

#include "core/assert.hpp"
#include "core/shard.hpp"

namespace ramen {

/// Does the bookkeeping for what happens in a loaded device's mailbox.
class Shard::MailboxObserver final : public CatchUpObserver {
 public:
  MailboxObserver(Shard& shard, Device& device, DeviceProfile& profile, Time now)
      : shard_(shard), device_(device), profile_(profile), now_(now) {}
  MailboxObserver(Shard& shard, Device& device, Time now)
      : MailboxObserver(shard, device, device.loaded->profile, now) {}

  bool on_join(const Message& message) override {
    if (message.topic() == loss_topic && !is_for(device_, message)) return false;
    count(message);
    ++joined;
    return true;
  }

  void count(const Message& message) {
    ++shard_.stats_.pending;
    shard_.slot_bytes_ += Mailbox::footprint_of(message);
  }

  void on_leave(const Message& message, Fate fate, bool ever_sent) override {
    RAMEN_ASSERT(shard_.stats_.pending > 0);
    --shard_.stats_.pending;
    shard_.slot_bytes_ -= Mailbox::footprint_of(message);
    if (!device_.dirty) shard_.mark_dirty(device_);
    if (message.receipt) on_receipt(message, fate);
    if (device_.user->is_queue) return;
    ++shard_.stats_.by_fate[static_cast<std::size_t>(fate)];
    if (fate == Fate::acked) return shard_.stats_.ack_latency.record(now_ - message.published_at);
    // Trimming in bulk keeps a mailbox that overflows all the time cheap.
    constexpr std::size_t most = DeviceProfile::undelivered_kept + 8;
    auto& undelivered = profile_.undelivered;
    if (undelivered.size() == DeviceProfile::undelivered_kept) undelivered.reserve(most);
    if (undelivered.size() >= most) profile_.trim_undelivered();
    undelivered.push_back({message.id, std::string(message.type()), now_, ever_sent, fate});
  }

  void on_receipt(const Message& message, Fate fate) override {
    shard_.report_fate(*device_.user, &profile_.name, message, fate);
  }

  void on_missed() override {
    if (device_.user->is_queue) ++shard_.expired_in_queues_[*device_.user->name];
  }

  bool may_exceed(std::size_t excess) override { return !is_firm && shard_.may_exceed(device_, excess, now_); }
  void on_payload_needed() override { shard_.await_payloads(device_); }
  /// A shared store lets go of what overflows, whoever has yet to read it.
  Gap gap_for_unreadable() const override { return shard_.options_.is_shared ? Gap::overflow : Gap::reset; }

  bool minds_losses() const override {
    return !is_relay_queue(*device_.user->name) || !profile_.topics.covers(loss_topic);
  }

  std::size_t joined = 0;
  bool is_firm = false;  ///< Even a client that is reading is held to the bounds.

 private:
  Shard& shard_;
  Device& device_;
  DeviceProfile& profile_;
  Time now_;
};

/// The same for a topic's log, or for a user's logs.
class Shard::LogObserver final : public Log::Observer {
 public:
  LogObserver(Shard& shard, TopicLog& log) : shard_(shard), topic_(&log), is_internal_(log.is_internal()) {}
  LogObserver(Shard& shard, User& user) : shard_(shard), user_(&user), is_internal_(is_internal(*user.name)) {}

  void on_leave(const Message& message, Fate fate, std::size_t devices, bool waited) override {
    if (!is_internal_) shard_.stats_.by_fate[static_cast<std::size_t>(fate)] += devices + (waited ? 1 : 0);
    if (topic_) {
      shard_.topics_.note_departures(*topic_);
      if (!shard_.options_.saved) return;
      shard_.topics_.mark_dirty(*topic_);
      if (fate == Fate::replaced) shard_.changes_.replaced.push_back(message.position);
      return;
    }
    shard_.mark_logs_dirty(*user_);
    if (!waited) return;
    if (message.receipt) shard_.report_fate(*user_, nullptr, message, fate);
    if (fate == Fate::expired && user_->is_queue) ++shard_.expired_in_queues_[*user_->name];
    if (fate == Fate::dropped)
      user_->logs->waiting_gap_until = std::max(user_->logs->waiting_gap_until, message.expires_at);
  }

  bool wants_receipts(const Message& message, Fate fate) override {
    if (!message.receipt || is_internal_ || !shard_.has_subscribers(static_cast<EventKind>(fate))) return false;
    topic_ ? shard_.start_visits(*topic_) : shard_.schedule(*user_, message.published_at);
    return true;
  }

  bool has_room_for_departures() const override {
    return !is_internal_ && shard_.log_totals_.departure_bytes < 2 * shard_.departure_budget();
  }

 private:
  Shard& shard_;
  TopicLog* topic_ = nullptr;
  User* user_ = nullptr;
  bool is_internal_;
};

}  // namespace ramen
