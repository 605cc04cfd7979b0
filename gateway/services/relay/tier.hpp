#pragma once

#include <map>

#include "gateway/config/settings.hpp"
#include "gateway/redis/client.hpp"

namespace ramen {

/// The gateways that have announced themselves under one name in Redis. Each stays for as long as it renews its lease.
class Tier {
 public:
  /// The addresses of each store's gateways, by the store's identity.
  using Members = std::map<std::string, std::vector<std::string>>;

  Tier(Loop& loop, const Settings& settings, std::string name);

  /// With an `own_address`, this gateway is announced as a member.
  void tick(Instant now, const std::string& store_identity, const std::string& own_address);

  /// As last heard, so Redis being away changes nothing.
  const Members& members() const { return members_; }

 private:
  void on_reply(const Result<redis::Reply>& reply);

  const Settings& settings_;
  std::string name_;
  Members members_;
  Interval calls_;
  bool is_busy_ = false;
  bool is_failing_ = false;
  redis::Client client_;
};

}  // namespace ramen
