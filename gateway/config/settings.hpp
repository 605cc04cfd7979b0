#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/limits.hpp"
#include "core/rate_limiter.hpp"
#include "gateway/base/reloadable.hpp"
#include "gateway/config/keys.hpp"
#include "gateway/net/host_port.hpp"
#include "protocol/chat_json.hpp"
#include "protocol/message_types.hpp"
#include "protocol/token.hpp"

namespace ramen {

/// What one client may do. Unset, a default holds for token holders and nothing holds in open mode.
struct RateSettings {
  std::optional<Rate> per_user;
  std::optional<Rate> per_address;
};

struct UsualRates {
  Rate per_user;
  Rate per_address;  ///< Generous: a carrier's NAT puts thousands of phones behind one address.
};
inline constexpr UsualRates usual_connect_rates{{120, std::chrono::minutes(1)}, {30'000, std::chrono::minutes(1)}};
inline constexpr UsualRates usual_chat_rates{{120, std::chrono::minutes(1)}, {12'000, std::chrono::minutes(1)}};
inline constexpr UsualRates usual_frame_rates{{1000, std::chrono::seconds(1)}, {50'000, std::chrono::seconds(1)}};

inline constexpr UsualRates usual_publish_rates{{100, std::chrono::seconds(1)}, {5000, std::chrono::seconds(1)}};
inline constexpr UsualRates usual_publish_bytes{{16 * mib, std::chrono::minutes(1)}, {}};

/// Everything that can be configured. `options.cpp` names and describes each.
struct Settings {
  /// With no key, names are taken on trust.
  bool open_mode() const {
    return api_keys.empty() && jwt_secrets.empty() && jwt_public_keys.empty() && jwks_url.empty();
  }

  bool is_relay() const { return !upstreams.empty() || !upstream_tier.empty(); }

  bool keeps_presence(std::string_view topic) const {
    const auto is_above = [topic](const std::string& each) { return covers(each, topic); };
    return topic != root_topic &&
           (presence.empty() ? covers(rooms_topic, topic) : std::ranges::any_of(presence, is_above));
  }

  HostPort listen{"127.0.0.1", 8080};
  std::size_t threads = 0;  ///< 0 is one for each CPU that the process may use.
  ChatFrames chat_frames = ChatFrames::json;
  std::optional<HostPort> grpc_listen;
  std::vector<std::string> presence;  ///< With none, it is kept for chat.
  std::string types_file;
  Reloadable<std::shared_ptr<const MessageTypes>> types;  ///< What that has, once the gateway has read it.

  std::string store = "ramen.db";
  bool sync_full = true;
  Secret redis_password;
  std::string redis_ca;
  std::string redis_cert;
  std::string redis_key;
  std::string redis_prefix = "ramen:";
  bool redis_wait_all = true;
  Duration redis_lease = std::chrono::seconds(90);
  std::optional<Duration> redis_room_ttl;

  // Each of these has an item for each flag or file.
  std::vector<Reloadable<std::vector<ApiKey>>> api_keys;
  std::vector<Secret> jwt_secrets;
  std::vector<Reloadable<std::vector<TokenKey>>> jwt_public_keys;

  std::string jwks_url;
  Duration jwks_refresh = std::chrono::minutes(10);
  Duration jwks_min_refresh = std::chrono::seconds(10);
  TokenRules token_rules;
  std::vector<std::string> allowed_origins;
  std::vector<std::string> allowed_hosts;
  std::vector<std::string> trusted_proxies;
  bool insecure = false;
  std::string tls_cert;
  std::string tls_key;
  std::string http_proxy;

  std::string triggers;  ///< A path.
  Secret webhook_secret;

  std::vector<std::string> upstreams;  ///< Each as `values::parse_upstream` gives it.
  std::vector<std::string> upstream_topics;
  Secret upstream_key;
  std::string upstream_tier;
  std::string tier;
  std::string tier_address;
  std::string tier_redis;
  Duration tier_lease = std::chrono::seconds(10);
  std::vector<std::string> replicate_to;
  Secret replicate_key;

  RateSettings connect_rate;
  RateSettings chat_rate;
  RateSettings frame_rate;
  RateSettings publish_rate;
  RateSettings publish_bytes;

  Limits limits;
  std::size_t body_bytes = 8 * mib;
  std::size_t header_bytes = 16 * kib;
  std::size_t memory = 0;       ///< 0 is what the process may use.
  std::size_t connections = 0;  ///< 0 is as many as memory and the open-file limit allow.
  std::size_t user_connections = 512;
  std::size_t buffered_bytes = 512 * mib;
  std::size_t compress_min_bytes = 512;

  Duration heartbeat = std::chrono::seconds(4);
  Duration request_timeout = std::chrono::seconds(30);
  Duration idle_timeout = std::chrono::seconds(75);
  Duration write_timeout = std::chrono::seconds(30);
  Duration drain_delay{};

  std::string log_level = "info";
  bool log_json = false;

  std::set<std::string_view> given;  ///< The names of the options that were not left to their defaults.

  /// Each reads one key or secret file again. If it throws `std::runtime_error`, the old value stays.
  std::vector<std::function<void()>> key_files;
};

}  // namespace ramen
