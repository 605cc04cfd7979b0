#pragma once

#include "core/assert.hpp"
#include "core/shard.hpp"

namespace ramen {

inline void Shard::count_entry(const Message& message) {
  ++stats_.pending;
  mailbox_bytes_ += Mailbox::footprint_of(message);
}

inline void Shard::uncount_entry(const Message& message) {
  RAMEN_ASSERT(stats_.pending > 0);
  --stats_.pending;
  mailbox_bytes_ -= Mailbox::footprint_of(message);
}

/// Does the bookkeeping for what happens in one mailbox: a device's, or else the user's waiting one.
class Shard::MailboxObserver final : public Mailbox::Observer {
 public:
  MailboxObserver(Shard& shard, User& user, Device* device, Time now)
      : shard_(shard), user_(user), device_(device), now_(now) {}
  MailboxObserver(Shard& shard, Device& device, Time now) : MailboxObserver(shard, *device.user, &device, now) {}

  void on_leave(const Message& message, Fate fate, bool ever_sent) override {
    shard_.mark_dirty(user_);
    shard_.uncount_entry(message);
    if (message.receipt) shard_.report_fate(user_, device_, message, fate);
    if (user_.is_queue) return;
    ++shard_.stats_.by_fate[static_cast<std::size_t>(fate)];
    if (fate == Fate::acked) {
      shard_.stats_.ack_latency.record(now_ - message.published_at);
    } else if (device_) {
      auto& undelivered = device_->profile.undelivered;
      // Trimming in bulk keeps a mailbox that overflows all the time cheap.
      constexpr std::size_t most = DeviceProfile::undelivered_kept + 8;
      if (undelivered.size() == DeviceProfile::undelivered_kept) undelivered.reserve(most);
      if (undelivered.size() >= most) device_->profile.trim_undelivered();
      undelivered.push_back({message.id, std::string(message.type()), now_, ever_sent, fate});
    }
  }

  void on_missed() override {
    if (user_.is_queue) ++shard_.expired_in_queues_[*user_.name];
  }

  void on_full() override {
    if (device_ && device_->receiver) device_->receiver->on_full();
  }

 private:
  Shard& shard_;
  User& user_;
  Device* device_;
  Time now_;
};

}  // namespace ramen
