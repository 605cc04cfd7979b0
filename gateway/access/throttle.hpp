#pragma once

#include <mutex>
#include <string_view>

#include "core/principal.hpp"
#include "gateway/config/settings.hpp"
#include "gateway/net/address.hpp"

namespace ramen {

/// Holds clients to the rates for one kind of action. Any thread may call it.
class Throttle {
 public:
  /// `action` is as in the flags' names.
  Throttle(std::string_view action, const RateSettings& given, const UsualRates& usual, bool open_mode);

  /// Throws a 429. Backends are never held back. `user` may be empty.
  void check(const Principal& principal, std::string_view user, const Address& address);

 private:
  void check(RateLimiter& limiter, std::string_view party, std::string_view key);

  std::string_view action_;
  bool enabled_;
  std::mutex mutex_;
  RateLimiter by_user_;
  RateLimiter by_address_;
};

}  // namespace ramen
