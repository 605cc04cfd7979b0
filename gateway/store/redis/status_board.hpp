#pragma once

#include "gateway/store/redis/context.hpp"
#include "gateway/store/redis/health.hpp"
#include "gateway/store/store.hpp"

namespace ramen {

/// The gateways' statuses, in one hash under their ids.
class RedisStatusBoard final : public StatusBoard {
 public:
  RedisStatusBoard(RedisContext& context, const RedisHealth& health)
      : context_(context), health_(health), key_(context.layout.key("gateways")) {}

  void post(const GatewayStatus& status) override;
  void remove(const std::string& id) override;
  void read(Done<std::vector<GatewayStatus>> done) override;

 private:
  RedisContext& context_;
  const RedisHealth& health_;
  const std::string key_;
  bool is_posting_ = false;  ///< None pile up while Redis is slow.
};

}  // namespace ramen
