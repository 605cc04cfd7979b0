#pragma once

#include <mutex>
#include <string_view>

#include "gateway/access/gate.hpp"
#include "gateway/config/settings.hpp"

namespace ramen {

/// Holds clients to the rates for one kind of action. Any thread may call it.
class Throttle {
 public:
  /// `action` is how its flags' names end.
  Throttle(std::string_view action, const RateSettings& given, const UsualRates& usual, bool open_mode);

  /// Throws a 429, or a 413 if `uses` could never fit. Backends are never held back. `user` may be empty.
  void check(const Admission& admission, std::string_view user, std::size_t uses = 1);

 private:
  void check(RateLimiter& limiter, std::string_view party, std::string_view key, std::size_t uses);

  std::string_view action_;
  bool enabled_;
  std::mutex mutex_;
  RateLimiter by_user_;
  RateLimiter by_address_;
};

struct Throttles {
  explicit Throttles(const Settings& settings)
      : connect("connect-rate", settings.connect_rate, usual_connect_rates, settings.open_mode()),
        chat("chat-rate", settings.chat_rate, usual_chat_rates, settings.open_mode()),
        frame("frame-rate", settings.frame_rate, usual_frame_rates, settings.open_mode()),
        publish("publish-rate", settings.publish_rate, usual_publish_rates, settings.open_mode()),
        publish_bytes("publish-bytes", settings.publish_bytes, usual_publish_bytes, settings.open_mode()) {}

  Throttle connect;
  Throttle chat;
  Throttle frame;
  Throttle publish;
  Throttle publish_bytes;
};

}  // namespace ramen
