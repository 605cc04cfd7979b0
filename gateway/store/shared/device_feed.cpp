#include "gateway/store/shared/device_feed.hpp"

#include "gateway/store/shared/holder.hpp"

namespace ramen::shared {

std::optional<Delivery> DeviceFeed::take(Time now) {
  if (!held_) return std::nullopt;
  Shard& shard = held_->context.shard;
  if (Shard::is_low_on_numbers(*held_->device)) holder_.request_save(*held_);
  auto delivery = held_->must_wait() ? std::nullopt : shard.take(*held_->device, now);
  if (delivery) return delivery;
  held_->is_told = false;
  if (shard.wants_payloads()) holder_.request_payloads();
  return std::nullopt;
}

void DeviceFeed::set_round_trip(Duration time) {
  if (held_) held_->device->loaded->profile.round_trip = time;
}

void DeviceFeed::close(CloseReason reason) {
  HeldDevice* held = held_;
  unlink();
  if (held) holder_.disconnect(*held, reason);
}

void DeviceFeed::link(HeldDevice& held) {
  held_ = &held;
  held.feed = this;
  held.receiver = &receiver_;
}

void DeviceFeed::unlink() {
  attachment.cancel();
  if (!held_) return;
  held_->feed = nullptr;
  std::exchange(held_, nullptr)->receiver = nullptr;
}

}  // namespace ramen::shared
