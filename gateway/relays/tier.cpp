#include "gateway/relays/tier.hpp"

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

Tier::Tier(Worker& worker, std::string name, std::string own_address)
    : worker_(worker),
      name_(std::move(name)),
      own_address_(std::move(own_address)),
      client_(worker.loop, server_of(worker.settings)) {}

void Tier::tick(Instant now) {
  if (is_busy_ || now < next_call_) return;
  const Settings& settings = worker_.settings;
  const bool announces = !own_address_.empty() && !worker_.gateway.health_error();
  is_busy_ = true;
  next_call_ = now + std::min<Duration>(settings.tier_lease / 4, std::chrono::seconds(1));
  const std::string key = settings.redis_prefix + "tier:" + name_;
  const std::string member = announces ? worker_.gateway.store_backend->identity() + ' ' + own_address_ : "";
  client_.call(key,
               redis::Command("EVAL", script, "1", key, member,
                              std::to_string(settings.tier_lease / std::chrono::milliseconds(1))),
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
