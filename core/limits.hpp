#pragma once

#include <algorithm>
#include <cstddef>

#include "core/time.hpp"

namespace ramen {

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;

/// The bounds on what is accepted and kept. Each is a setting, described in `gateway/config/options.cpp`.
struct Limits {
  std::size_t payload_bytes = 256 * kib;
  std::size_t batch_messages = 1000;
  std::size_t json_depth = 64;
  std::size_t name_bytes = 256;
  std::size_t topic_tokens = 16;
  std::size_t subscriptions = 256;
  std::size_t mailbox_messages = 4096;
  std::size_t mailbox_bytes = 16 * mib;
  std::size_t topic_messages = 4096;
  std::size_t queue_messages = 100'000;
  std::size_t queue_bytes = 256 * mib;
  std::size_t user_devices = 32;
  std::size_t devices = 1'000'000;
  std::size_t stored_bytes = 2048 * mib;
  std::size_t resident_bytes = 2048 * mib;
  std::size_t payload_cache_bytes = 128 * mib;
  std::size_t chat_bytes = 16 * kib;
  std::size_t room_messages = 10'000;
  std::size_t rooms = 100'000;
  std::size_t user_rooms = 100;
  std::size_t history_bytes = 4096 * mib;
  std::size_t fate_bytes = 64 * mib;
  std::size_t revocations = 1'000'000;
  Duration max_ttl = std::chrono::days(7);
  Duration device_ttl = std::chrono::days(7);
  Duration ephemeral_ttl = std::chrono::minutes(5);
};

inline constexpr Duration min_ttl = std::chrono::seconds(1);
inline constexpr Duration default_ttl = std::chrono::minutes(5);
inline constexpr Duration event_ttl = std::chrono::minutes(30);  ///< Of what the gateway publishes itself.
inline constexpr Duration most_client_ttl = std::chrono::minutes(30);
inline constexpr Duration idempotency_window = std::chrono::minutes(5);

/// No message lives longer.
inline Duration longest_ttl(const Limits& limits) {
  return std::max(limits.max_ttl, event_ttl);
}

}  // namespace ramen
