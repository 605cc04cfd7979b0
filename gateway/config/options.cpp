#include "gateway/config/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <stdexcept>

#include "core/text.hpp"
#include "gateway/base/files.hpp"
#include "gateway/config/bad_value.hpp"
#include "gateway/config/values.hpp"
#include "gateway/net/address.hpp"

namespace ramen {
namespace {

using Kind = Option::Kind;
using Text = std::string_view;

constexpr std::size_t gib = 1024 * mib;

std::string not_empty(Text text) {
  if (trimmed(text).empty()) throw BadValue("is empty");
  return std::string(trimmed(text));
}

/// Reads the file now, and again at each SIGHUP.
template <class T, class Read>
void load_key_file(Settings& settings, const Reloadable<T>& value, Text path, Read read) {
  settings.key_files.emplace_back([value, read, file = std::string(path)] { value.set(read(file)); })();
}

std::vector<TokenKey> read_public_keys(const std::string& path) {
  const std::string pem = read_file(path);
  try {
    return TokenKey::from_pem(pem);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("cannot use {}: {}", path, error.what()));
  }
}

/// Declares options, a topic at a time.
class Table {
 public:
  explicit Table(Settings& settings) : settings_(settings) {}

  void topic(Text name) { topic_ = name; }

  void add(Text name, Text value_name, std::string shown, Text help, std::function<void(Text)> apply,
           Kind kind = Kind::single) {
    options.push_back({topic_, name, help, std::string(value_name), std::move(shown), kind, std::move(apply)});
  }

  void text(Text name, Text value_name, std::string& value, Text help) {
    add(name, value_name, value, help, [&value](Text text) { value = not_empty(text); });
  }

  void list(Text name, Text value_name, std::vector<std::string>& list, Text help,
            std::string (*parse)(Text) = not_empty) {
    add(name, value_name, "", help, [&list, parse](Text text) { list.push_back(parse(text)); }, Kind::repeatable);
  }

  void secret(Text name, Text value_name, Secret& value, Text help) {
    add(name, value_name, "", help, [&value](Text text) { value.set(parse_secret(text)); });
  }

  void secret_file(Text name, Secret& value, Text help) {
    add(name, "FILE", "", help, [&settings = settings_, &value](Text path) {
      load_key_file(settings, value, path, [](const std::string& file) { return read_secret_file(file); });
    });
  }

  /// Repeatable: each file adds to `list` what `read` makes of its path.
  template <class T, class Read>
  void key_files(Text name, std::vector<Reloadable<T>>& list, Text help, Read read) {
    add(
        name, "FILE", "", help,
        [&settings = settings_, &list, read](Text path) { load_key_file(settings, list.emplace_back(), path, read); },
        Kind::repeatable);
  }

  void flag(Text name, bool& value, Text help) {
    add(name, "", "", help, [&value](Text text) { value = values::parse_switch(text); }, Kind::flag);
  }

  void count(Text name, std::size_t& value, std::size_t most, Text help) {
    add(name, "N", value == 0 ? "" : std::to_string(value), help,
        [&value, most](Text text) { value = values::parse_count(text, 1, most); });
  }

  void bytes(Text name, std::size_t& value, std::size_t most, Text help) {
    add(name, "SIZE", values::show_bytes(value), help,
        [&value, most](Text text) { value = values::parse_bytes(text, most); });
  }

  void time(Text name, Duration& value, Text help, Duration least = std::chrono::milliseconds(100)) {
    add(name, "TIME", values::show_time(value), help,
        [&value, least](Text text) { value = values::parse_time(text, least); });
  }

  void rate(Text name, std::optional<Rate>& value, Rate usual, Text help) {
    add(name, "RATE", fmt::format("{}/{}", usual.count, values::show_time(usual.period)), help,
        [&value](Text text) { value = values::parse_rate(text); });
  }

  void choice(Text name, std::vector<Text> words, Text usual, Text help, std::function<void(Text)> apply) {
    add(name, fmt::format("{}", fmt::join(words, "|")), std::string(usual), help, [words, apply](Text text) {
      const std::string word = lower_case(trimmed(text));
      if (std::ranges::find(words, word) == words.end()) {
        throw BadValue(fmt::format("is {}; it must be one of {}", excerpt(text), fmt::join(words, ", ")));
      }
      apply(word);
    });
  }

  std::vector<Option> options;

 private:
  Settings& settings_;
  Text topic_;
};

void add_serving(Table& table, Settings& s) {
  table.topic("serving");
  table.add("listen", "HOST:PORT", s.listen.text(), "Address for HTTP, SSE and WebSocket; port 0 picks a free one",
            [&s](Text text) { s.listen = values::parse_host_port(text); });
  table.add("grpc-listen", "HOST:PORT", "", "Address for gRPC, which is off without one",
            [&s](Text text) { s.grpc_listen = values::parse_host_port(text); });
  table.count("threads", s.threads, 256, "Event loops; by default, one for each CPU that the process may use");
  table.choice("chat-frames", {"json", "android"}, "json", "android sends the frames that the pepperchat app reads",
               [&s](Text word) { s.chat_frames = word == "json" ? ChatFrames::json : ChatFrames::android; });
  table.text("tls-cert", "FILE", s.tls_cert, "Certificate chain in PEM; SIGHUP reloads it");
  table.text("tls-key", "FILE", s.tls_key, "Private key in PEM");
  table.text("http-proxy", "URL", s.http_proxy, "Proxy for the calls to --jwks-url, triggers' backends and regions");
  table.choice("log-level", {"debug", "info", "warn", "error"}, s.log_level, "debug logs each request and stream",
               [&s](Text word) { s.log_level = word; });
  table.choice("log-format", {"text", "json"}, "text", "Form of the lines on standard error",
               [&s](Text word) { s.log_json = word == "json"; });

  table.topic("store");
  table.text("store", "WHERE", s.store,
             "A SQLite file's path, memory, or redis://[USER:PASSWORD@]HOST:PORT (rediss:// for TLS)");
  table.choice("sync", {"normal", "full"}, "full", "full survives a power cut; normal survives only kill -9",
               [&s](Text word) { s.sync_full = word == "full"; });
  table.secret_file("redis-password-file", s.redis_password, "File that holds the password of the gateway's own Redis");
  table.text("redis-ca", "FILE", s.redis_ca, "Certificates in PEM to trust for rediss://, in place of the system's");
  table.text("redis-cert", "FILE", s.redis_cert, "Certificate chain in PEM, for a Redis that asks its clients for one");
  table.text("redis-key", "FILE", s.redis_key, "Its private key in PEM");
  table.text("redis-prefix", "TEXT", s.redis_prefix, "The start of every key and channel");
  table.choice("redis-wait", {"high", "all"}, "all", "The priorities whose 202 waits for a replica, where there is one",
               [&s](Text word) { s.redis_wait_all = word == "all"; });
  table.time("redis-lease", s.redis_lease, "How soon the devices of a gateway that died count as disconnected",
             std::chrono::seconds(1));
  table.add("redis-room-ttl", "TIME", "", "Forget a chat room that has had no post or member for this long",
            [&s](Text text) { s.redis_room_ttl = values::parse_time(text, std::chrono::minutes(5)); });
}

void add_access(Table& table, Settings& s) {
  table.topic("access");
  table.add(
      "api-key", "KEY", "", "Key for backends and operators, 16 bytes or more, and then any scopes",
      [&s](Text text) { s.api_keys.emplace_back().set({parse_api_key(text)}); }, Kind::repeatable);
  table.key_files("api-key-file", s.api_keys, "File of those, one on each line; SIGHUP rereads it", read_api_key_file);
  table.add(
      "jwt-secret", "SECRET", "", "Secret for HS256 tokens, 32 bytes or more",
      [&s](Text text) { s.jwt_secrets.emplace_back().set(parse_secret(text, least_jwt_secret_bytes)); },
      Kind::repeatable);
  table.key_files("jwt-secret-file", s.jwt_secrets, "File that holds one such secret",
                  [](const std::string& path) { return read_secret_file(path, least_jwt_secret_bytes); });
  table.key_files("jwt-public-key", s.jwt_public_keys, "Public keys in PEM: RSA, ECDSA or EdDSA", read_public_keys);
  table.text("jwks-url", "URL", s.jwks_url, "Where to fetch public keys, as a JSON Web Key Set");
  table.time("jwks-refresh", s.jwks_refresh, "How often to fetch them");
  table.time("jwks-min-refresh", s.jwks_min_refresh,
             "Least time between fetches for an unknown kid, or after a failure");
  table.text("jwt-issuer", "TEXT", s.token_rules.issuer, "The iss that tokens must have");
  table.text("jwt-audience", "TEXT", s.token_rules.audience,
             "The app that tokens must be for, or * for any; --jwks-url needs it");
  table.text("jwt-topics-claim", "NAME", s.token_rules.topics_claim, "The claim that holds a token's topics");
  table.list("allow-origin", "ORIGIN", s.allowed_origins, "A browser origin to admit besides the gateway's own, or *",
             values::parse_origin);
  table.list("allow-host", "NAME", s.allowed_hosts, "In open mode, a DNS name by which the gateway may be called",
             [](Text text) { return lower_case(not_empty(text)); });
  table.list("trusted-proxy", "CIDR", s.trusted_proxies, "A proxy whose X-Forwarded-For is believed", [](Text text) {
    if (!Network::parse(trimmed(text))) {
      throw BadValue(fmt::format("is {}; it must be an address, or a range such as 10.0.0.0/8", excerpt(text)));
    }
    return std::string(trimmed(text));
  });
  table.flag("insecure", s.insecure, "Let open mode listen beyond loopback");

  table.topic("rates");
  table.rate("user-connect-rate", s.connect_rate.per_user, usual_connect_rates.per_user,
             "Streams that a user may open");
  table.rate("user-chat-rate", s.chat_rate.per_user, usual_chat_rates.per_user, "Chat messages that a user may post");
  table.rate("user-frame-rate", s.frame_rate.per_user, usual_frame_rates.per_user,
             "WebSocket and gRPC frames that a user may send");
  table.rate("user-publish-rate", s.publish_rate.per_user, usual_publish_rates.per_user,
             "Messages that a user may publish");
  table.add("user-publish-bytes", "SIZE", values::show_bytes(usual_publish_bytes.per_user.count),
            "Bytes that a user may publish in a minute", [&s](Text text) {
              s.publish_bytes.per_user = {values::parse_bytes(text, 1024 * gib), usual_publish_bytes.per_user.period};
            });
  table.rate("address-connect-rate", s.connect_rate.per_address, usual_connect_rates.per_address,
             "Streams from one address");
  table.rate("address-chat-rate", s.chat_rate.per_address, usual_chat_rates.per_address,
             "Chat messages from one address");
  table.rate("address-frame-rate", s.frame_rate.per_address, usual_frame_rates.per_address,
             "WebSocket and gRPC frames from one address");
  table.rate("address-publish-rate", s.publish_rate.per_address, usual_publish_rates.per_address,
             "Messages that clients may publish from one address");
}

void add_services(Table& table, Settings& s) {
  table.topic("topics");
  table.text("types", "FILE", s.types_file, "Types in TOML, with their defaults and schemas; SIGHUP reloads them");
  table.list("presence", "TOPIC", s.presence, "Keep presence at and below this topic; by default, chat");

  table.topic("triggers");
  table.text("triggers", "FILE", s.triggers, "Rules in TOML that turn events into pushes; SIGHUP reloads them");
  table.secret("webhook-secret", "SECRET", s.webhook_secret,
               "Signs the webhooks of rules that have no secret of their own");
  table.secret_file("webhook-secret-file", s.webhook_secret, "File that holds that secret");

  table.topic("relays");
  table.list("upstream", "HOST:PORT", s.upstreams, "The gRPC address of a gateway to relay; https://HOST:PORT for TLS",
             values::parse_upstream);
  table.list("upstream-topic", "TOPIC", s.upstream_topics, "A topic to relay; by default, the root");
  table.secret("upstream-key", "KEY", s.upstream_key, "An API key of the upstreams");
  table.secret_file("upstream-key-file", s.upstream_key, "File that holds that key");
  table.text("upstream-tier", "NAME", s.upstream_tier, "Relay the gateways that announce themselves under this name");
  table.text("tier", "NAME", s.tier, "Announce this gateway under this name");
  table.add("tier-address", "HOST:PORT", "", "The address to announce; by default, that of --grpc-listen",
            [&s](Text text) { s.tier_address = values::parse_upstream(text); });
  table.text("tier-redis", "URL", s.tier_redis, "The Redis that holds the tiers; by default, that of --store");
  table.time("tier-lease", s.tier_lease, "How soon a gateway that died leaves its tier", std::chrono::seconds(1));

  table.topic("regions");
  table.list("replicate-to", "URL", s.replicate_to, "Another deployment, which gets users' high-priority messages too");
  table.secret("replicate-key", "KEY", s.replicate_key, "An API key of those deployments");
  table.secret_file("replicate-key-file", s.replicate_key, "File that holds that key");
}

void add_limits(Table& table, Settings& s) {
  constexpr std::size_t billion = 1'000'000'000;
  Limits& limits = s.limits;
  table.topic("limits");
  table.count("mailbox-messages", limits.mailbox_messages, 1'000'000, "Most messages kept for one device");
  table.bytes("mailbox-bytes", limits.mailbox_bytes, 1024 * gib, "Most bytes kept for one device");
  table.count("queue-messages", limits.queue_messages, billion,
              "Most events kept for one trigger rule, relay or region");
  table.bytes("queue-bytes", limits.queue_bytes, 1024 * gib, "Most bytes kept for one of those");
  table.count("topic-messages", limits.topic_messages, 1'000'000, "Most messages that one topic retains");
  table.count("room-messages", limits.room_messages, billion, "Messages that a chat room keeps");
  table.add("max-ttl", "TIME", values::show_time(limits.max_ttl), "Longest ttl of a message", [&limits](Text text) {
    limits.max_ttl = values::parse_time(text, min_ttl);
    if (limits.max_ttl > std::chrono::days(365)) throw BadValue("is over 365d, which is the most");
  });
  table.time("device-ttl", limits.device_ttl, "A device unseen for this long is forgotten");
  table.time("ephemeral-ttl", limits.ephemeral_ttl, "The same for an ephemeral device");
  table.bytes("max-payload-bytes", limits.payload_bytes, 64 * mib, "Largest data in a message");
  table.bytes("max-chat-bytes", limits.chat_bytes, 8 * mib, "Largest content in a chat message");
  table.bytes("max-body-bytes", s.body_bytes, gib, "Largest request body");
  table.bytes("max-header-bytes", s.header_bytes, mib, "Largest request line and headers");
  table.bytes("max-name-bytes", limits.name_bytes, 16 * kib, "Longest name, type, key or topic token");
  table.count("max-batch-messages", limits.batch_messages, 1'000'000, "Most messages in one publish");
  table.count("max-json-depth", limits.json_depth, 1000, "Deepest nesting in data");
  table.count("max-topic-tokens", limits.topic_tokens, 256, "Most tokens in a topic");
  table.count("max-subscriptions", limits.subscriptions, 100'000, "Most topics for one device");
  table.count("max-user-devices", limits.user_devices, 100'000,
              "Most devices for one user; one makes way for a new one");

  table.topic("overload");
  table.add("memory", "SIZE", "",
            "Memory that the defaults here are lowered to fit; by default, what the process may use",
            [&s](Text text) { s.memory = values::parse_bytes(text, 65536 * gib); });
  table.count("max-connections", s.connections, billion,
              "Most connections; by default, what memory and the open-file limit allow");
  table.count("max-user-connections", s.user_connections, billion, "Most connections that one user's tokens may hold");
  table.count("max-devices", limits.devices, billion, "Most devices in all");
  table.count("max-revocations", limits.revocations, billion, "Most users and tokens that are revoked");
  table.bytes("fate-bytes", limits.fate_bytes, 16 * gib, "Memory for what became of messages; not for Redis");
  table.count("max-rooms", limits.rooms, billion, "Most chat rooms");
  table.count("max-user-rooms", limits.user_rooms, billion,
              "Most rooms that a user may open with a token for all of chat");
  table.bytes("max-stored-bytes", limits.stored_bytes, 65536 * gib,
              "Most bytes of pending messages, subscriptions and idempotency keys");
  table.bytes("max-resident-bytes", limits.resident_bytes, 65536 * gib,
              "Most memory for all of those but the payloads");
  table.bytes("payload-cache-bytes", limits.payload_cache_bytes, 65536 * gib,
              "Memory for recent payloads; the rest are read from the store's file");
  table.bytes("max-history-bytes", limits.history_bytes, 65536 * gib, "Most chat history in all rooms");
  table.bytes("max-buffered-bytes", s.buffered_bytes, 65536 * gib, "Most memory for requests and unsent answers");
  table.bytes("compress-min-bytes", s.compress_min_bytes, gib,
              "Smallest message that is compressed for clients that ask");
  table.time("heartbeat", s.heartbeat, "Silence after which a stream is sent a heartbeat");
  table.time("request-timeout", s.request_timeout, "Time that a request may take to arrive");
  table.time("idle-timeout", s.idle_timeout, "Time that a connection may wait between requests");
  table.time("write-timeout", s.write_timeout, "A peer that reads nothing for this long is closed as slow");
  table.time("drain-delay", s.drain_delay, "On SIGTERM, how long /readyz fails before streams are ended", {});
}

}  // namespace

std::string Option::variable() const {
  std::string variable = "RAMEN_";
  for (const char c : name) variable += c == '-' ? '_' : static_cast<char>(std::toupper(c));
  return variable;
}

std::vector<Option> bind_options(Settings& settings) {
  Table table(settings);
  add_serving(table, settings);
  add_access(table, settings);
  add_services(table, settings);
  add_limits(table, settings);
  return std::move(table.options);
}

}  // namespace ramen
