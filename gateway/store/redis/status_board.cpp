#include "gateway/store/redis/status_board.hpp"

#include "core/store_errors.hpp"

namespace ramen {

void RedisStatusBoard::post(const GatewayStatus& status) {
  if (health_.format_error() || std::exchange(is_posting_, true)) return;
  context_.call(
      "put_field", key_, GatewayStatus::lifetime, [this](const auto&) { is_posting_ = false; }, status.id,
      encoding::encode(status));
}

void RedisStatusBoard::remove(const std::string& id) {
  if (!health_.format_error()) context_.client.call(key_, redis::Command("HDEL", key_, id), {});
}

/// An operator who asks during an outage is not kept waiting for Redis.
void RedisStatusBoard::read(Done<std::vector<GatewayStatus>> done) {
  if (health_.format_error() || health_.is_away())
    return context_.refuse(std::move(done), store_unavailable("Redis cannot be read"));
  const auto statuses_in = [this](redis::Reply fields) {
    std::vector<GatewayStatus> statuses;
    for (std::size_t i = 0; i + 1 < fields.size(); i += 2) {
      try {
        statuses.push_back(encoding::decode<GatewayStatus>(fields[i + 1].text()));
      } catch (const encoding::Damaged&) {
        remove(std::string(fields[i].text()));
      }
    }
    return statuses;
  };
  context_.client.call(key_, redis::Command("HGETALL", key_), reading(std::move(done), statuses_in));
}

}  // namespace ramen
