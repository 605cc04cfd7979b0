#include "gateway/store/redis/context.hpp"

#include "gateway/base/clock.hpp"

namespace ramen {

/// Positions follow the time, so that they still rise after Redis and all gateways have forgotten the last one.
redis::Command RedisContext::function(std::string_view name, std::span<const std::string> keys,
                                      Duration lifetime) const {
  const Time now = time_now();
  const Position floor = std::max({static_cast<Position>(now.time_since_epoch().count()), highest_ + 1, leap_});
  const Duration kept = std::chrono::ceil<std::chrono::milliseconds>(lifetime);
  redis::Command command = layout.function(name, keys);
  command.add(packing::pack(now, floor, kept).append(layout.channel_suffix()));
  return command;
}

/// A new primary leaps to 10 s past the time by itself, so this is for a clock that some gateway has set further ahead.
/// A clock moves by about a million in a second at most, and this loop has seen each within the last one.
void RedisContext::expect_new_clock() {
  constexpr Position leap = 10'000'000;
  constexpr auto usual_lead = std::chrono::seconds(12);
  if (highest_ > static_cast<Position>((time_now() + usual_lead).time_since_epoch().count())) leap_ = highest_ + leap;
}

}  // namespace ramen
