#pragma once

#include "gateway/store/shared/held_device.hpp"
#include "gateway/store/store.hpp"

namespace ramen::shared {

class Holder;

/// A connection's side of a held device.
class DeviceFeed final : public Feed {
 public:
  DeviceFeed(Holder& holder, Receiver& receiver) : holder_(holder), receiver_(receiver) {}
  ~DeviceFeed() override { close(CloseReason::closed); }
  DeviceFeed(const DeviceFeed&) = delete;
  DeviceFeed& operator=(const DeviceFeed&) = delete;

  std::optional<Delivery> take(Time now) override;
  void set_round_trip(Duration time) override;
  void close(CloseReason reason) override;

  void link(HeldDevice& held);
  void unlink();

  Lifetime attachment;  ///< Ends when the feed is closed, or loses its device.

 private:
  Holder& holder_;
  Receiver& receiver_;
  HeldDevice* held_ = nullptr;
};

}  // namespace ramen::shared
