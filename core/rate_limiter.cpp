#include "core/rate_limiter.hpp"

#include <algorithm>

namespace ramen {

Duration RateLimiter::use(std::string_view key, std::chrono::nanoseconds now, std::uint64_t uses) {
  if (rate_.count == 0) return {};
  if (rested_at_.size() >= sweep_at_size_) {
    std::erase_if(rested_at_, [now](const auto& entry) { return entry.second <= now; });
    sweep_at_size_ = std::max<std::size_t>(1024, 2 * rested_at_.size());
  }
  auto& rested_at = rested_at_.try_emplace(std::string(key), now).first->second;
  const auto cost =
      std::chrono::floor<std::chrono::nanoseconds>(std::chrono::duration<double, std::nano>(rate_.period) *
                                                   static_cast<double>(uses) / static_cast<double>(rate_.count));
  const auto next = std::max(rested_at, now) + cost;
  if (next - now > rate_.period) return std::chrono::ceil<Duration>(next - now - rate_.period);
  rested_at = next;
  return {};
}

}  // namespace ramen
