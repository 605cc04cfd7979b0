#pragma once

#include "core/assert.hpp"
#include "core/notes.hpp"
#include "core/shard.hpp"

namespace ramen {

/// Does the bookkeeping for what happens in a loaded device's mailbox.
class Shard::MailboxObserver final : public CatchUpObserver {
 public:
  /// For one that is catching up on `state`.
  MailboxObserver(Shard& shard, Device& device, DeviceState& state, Time now)
      : shard_(shard), device_(device), profile_(state.profile), passed_over_(state.passed_over), now_(now) {}
  MailboxObserver(Shard& shard, Device& device, Time now)
      : shard_(shard),
        device_(device),
        profile_(device.loaded->profile),
        passed_over_(device.loaded->passed_over),
        now_(now) {}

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

  void on_merged(const Message& message) override { count(message); }

  void on_taken_out(const Message& message) override {
    RAMEN_ASSERT(shard_.stats_.pending > 0);
    --shard_.stats_.pending;
    shard_.slot_bytes_ -= Mailbox::footprint_of(message);
  }

  void on_leave(LogEntry& entry, Fate fate, bool ever_sent) override {
    const Message& message = entry.message();
    on_taken_out(message);
    if (!device_.dirty) shard_.mark_dirty(device_);
    if (message.receipt) on_receipt(message, fate);
    if (device_.user->is_queue) return;
    if (!entry.log->is_for_topic() && !entry.log->is_internal()) on_own_leave(entry, fate, ever_sent);
    ++shard_.stats_.by_fate[static_cast<std::size_t>(fate)];
    if (fate == Fate::acked) return shard_.stats_.ack_latency.record(now_ - message.published_at);
    // Trimming in bulk keeps a mailbox that overflows all the time cheap.
    constexpr std::size_t most = DeviceProfile::undelivered_kept + 8;
    auto& undelivered = profile_.undelivered;
    if (undelivered.size() == DeviceProfile::undelivered_kept) undelivered.reserve(most);
    if (undelivered.size() >= most) profile_.trim_undelivered();
    undelivered.push_back(MessageRecord::of(message, now_, ever_sent, fate));
  }

  void on_receipt(const Message& message, Fate fate) override {
    shard_.report_fate(*device_.user, &profile_.name, message, fate);
  }

  void on_missed() override {
    if (device_.user->is_queue) ++shard_.expired_in_queues_[*device_.user->name];
  }

  bool may_exceed(std::size_t excess) override { return !is_firm && shard_.may_exceed(device_, excess, now_); }
  void on_replaced_here() override { is_replaced_here_ = true; }
  void on_payload_needed() override { shard_.await_payloads(device_); }
  /// A shared store lets go of what overflows, whoever has yet to read it.
  Gap gap_for_unreadable() const override { return shard_.options_.is_shared ? Gap::overflow : Gap::reset; }

  bool minds_losses() const override {
    return !is_relay_queue(*device_.user->name) || !profile_.topics.covers(loss_topic);
  }

  std::size_t joined = 0;
  bool is_firm = false;  ///< Even a client that is reading is held to the bounds.

 private:
  /// For a message to the user.
  void on_own_leave(LogEntry& entry, Fate fate, bool ever_sent) {
    const Message& message = entry.message();
    if (fate == Fate::acked) passed_over_.on_ack();
    if (!std::exchange(is_replaced_here_, false) && fate != Fate::dropped) {
      if (entry.claims.is_kept) entry.log->end_claim(entry, &Claims::is_kept);
    } else if (entry.claims.is_kept || shard_.options_.is_shared) {
      passed_over_.add(message, entry.lane, fate == Fate::dropped, now_);
    }
    shard_.fates_of(device_).add(run_, {*device_.user->name, now_, profile_.name.device, profile_.name.app},
                                 ramen::state_of(fate), message, ever_sent);
    if (fate != Fate::acked) return;
    if (auto note = note_of_ack(message, now_)) shard_.ack_notes_.push_back(std::move(note));
  }

  FateWriter::Run run_ = 0;
  bool is_replaced_here_ = false;
  Shard& shard_;
  Device& device_;
  DeviceProfile& profile_;
  PassedOver& passed_over_;
  Time now_;
};

/// The same for a topic's log, or for a user's logs.
class Shard::LogObserver final : public Log::Observer {
 public:
  LogObserver(Shard& shard, TopicLog& log) : shard_(shard), topic_(&log), is_internal_(log.is_internal()) {}
  LogObserver(Shard& shard, User& user) : shard_(shard), user_(&user), is_internal_(is_internal(*user.name)) {}

  void on_leave(const LogEntry& entry, Fate fate, Time time, Claims ended) override {
    const Message& message = entry.message();
    if (!is_internal_)
      shard_.stats_.by_fate[static_cast<std::size_t>(fate)] += ended.behind + ended.listed + (ended.waits ? 1U : 0U);
    if (topic_) {
      shard_.topics_.note_departure(*topic_, kind_of(fate));
      if (!shard_.options_.saved) return;
      shard_.topics_.mark_dirty(*topic_);
      if (fate == Fate::replaced || fate == Fate::withdrawn) shard_.changes_.ended.push_back({message.position, fate});
      return;
    }
    shard_.mark_logs_dirty(*user_);
    if (!is_internal_) record(entry, fate, time, ended);
    if (ended.falls_back) shard_.cancel_fallback(*user_, message);
    // Its devices take note soon, so that its entry can go.
    if (fate == Fate::withdrawn) shard_.schedule(*user_, time);
    user_->logs->note_gap(message, fate, ended);
    if (!ended.waits) return;
    if (message.receipt) shard_.report_fate(*user_, nullptr, message, fate);
    if (fate == Fate::expired && user_->is_queue) ++shard_.expired_in_queues_[*user_->name];
  }

  bool wants_receipts(const Message& message, Fate fate) override {
    // The user's next sweep has its devices take note, even if the TTL has ended by then.
    if (fate == Fate::withdrawn && user_ && !is_internal_) return true;
    if (!message.receipt || is_internal_ || !shard_.has_subscribers(static_cast<EventKind>(fate))) return false;
    topic_ ? shard_.start_visits(*topic_) : shard_.schedule(*user_, message.published_at);
    return true;
  }

  bool has_room_for_departure(RecordKind kind) const override {
    return !is_internal_ && shard_.log_totals_.departure_bytes[kind] < 2 * shard_.departure_budget();
  }

  /// For each offline device that it was pending for, or else for the user.
  void record(const LogEntry& entry, Fate fate, Time time, Claims ended);

 private:
  /// By position: whether the device was sent it.
  std::map<const Device*, std::unordered_map<Position, bool>> listed_;
  Shard& shard_;
  TopicLog* topic_ = nullptr;
  User* user_ = nullptr;
  bool is_internal_;
};

}  // namespace ramen
