#include "gateway/services/relay/tier.hpp"

#include "gateway/base/log.hpp"
#include "gateway/config/redis_url.hpp"

namespace ramen {
namespace {

/// A sorted set of "IDENTITY ADDRESS", scored by the end of the lease on Redis's own clock.
constexpr std::string_view script = R"(
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
if ARGV[1] ~= '' then
  redis.call('ZADD', KEYS[1], now + ARGV[2], ARGV[1])
  redis.call('PEXPIREAT', KEYS[1], redis.call('ZRANGE', KEYS[1], -1, -1, 'WITHSCORES')[2])
end
return redis.call('ZRANGE', KEYS[1], 0, -1)
)";

redis::Server server_of(const Settings& settings) {
  return parse_redis_url(settings.tier_redis.empty() ? settings.store : settings.tier_redis, settings);
}

}  // namespace

Tier::Tier(Loop& loop, const Settings& settings, std::string name)
    : settings_(settings),
      name_(std::move(name)),
      calls_(std::min<Duration>(settings.tier_lease / 4, std::chrono::seconds(1))),
      client_(loop, server_of(settings)) {}

void Tier::tick(Instant now, const std::string& store_identity, const std::string& own_address) {
  if (is_busy_ || !calls_.is_due(now)) return;
  is_busy_ = true;
  const std::string key = settings_.redis_prefix + "tier:" + name_;
  const std::string member = own_address.empty() ? "" : store_identity + ' ' + own_address;
  client_.call(key,
               redis::Command("EVAL", script, "1", key, member,
                              std::to_string(settings_.tier_lease / std::chrono::milliseconds(1))),
               [this](const Result<redis::Reply>& reply) { on_reply(reply); });
}

void Tier::on_reply(const Result<redis::Reply>& reply) {
  is_busy_ = false;
  if (std::exchange(is_failing_, !reply) != !reply) {
    reply ? log::info("the tier {} can be reached again", excerpt(name_))
          : log::warn("the tier {} cannot be reached: {}", excerpt(name_), reply.error().message);
  }
  if (!reply) return;
  members_.clear();
  for (const redis::Reply member : *reply) {
    const auto parts = split(member.text(), ' ');
    members_[std::string(parts.front())].emplace_back(parts.back());
  }
  for (auto& [identity, addresses] : members_) std::ranges::sort(addresses);
}

}  // namespace ramen
