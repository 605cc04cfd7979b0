#include "gateway/app/sizing.hpp"

#include <algorithm>

#include "core/shard.hpp"
#include "gateway/app/machine.hpp"
#include "gateway/config/redis_url.hpp"
#include "gateway/config/values.hpp"

namespace ramen {
namespace {

// docs/operations.md states these.
constexpr std::size_t program_bytes = 64 * mib;
constexpr std::size_t device_bytes = 2 * kib;
constexpr std::size_t connection_bytes = 16 * kib;
constexpr std::size_t tls_or_grpc_connection_bytes = 48 * kib;

std::size_t connections_for_files(const Settings& settings) {
  const std::size_t files = raise_open_file_limit();
  const std::size_t other_files =
      16 + 4 * settings.threads + std::min<std::size_t>(files / 16, 256) + surplus_connections(files);
  // A gRPC connection takes two descriptors.
  return std::max(files - std::min(files, other_files), files / 4) / (settings.grpc_listen ? 2 : 1);
}

}  // namespace

std::size_t surplus_connections(std::size_t limit) {
  return std::clamp<std::size_t>(limit / 16, 16, 256);
}

Settings fit_to_machine(Settings settings) {
  if (settings.threads == 0) settings.threads = std::min(usable_cpus(), max_shards);
  if (settings.memory == 0) settings.memory = usable_memory();
  const std::size_t usable = std::max(settings.memory - std::min(settings.memory, program_bytes), settings.memory / 4);
  const std::size_t sixteenth = std::max(usable / 16 / mib, std::size_t{1}) * mib;
  const auto lower = [&settings](std::string_view name, std::size_t& limit, std::size_t most) {
    if (!settings.given.contains(name)) limit = std::min(limit, most);
  };

  // Two more sixteenths are for gRPC's own buffers, and the rest is spare.
  Limits& limits = settings.limits;
  lower("max-buffered-bytes", settings.buffered_bytes, 2 * sixteenth);
  lower("max-devices", limits.devices, 2 * sixteenth / device_bytes);
  if (equal_ignoring_case(settings.store, "memory")) {
    lower("max-stored-bytes", limits.stored_bytes, 4 * sixteenth);
    lower("max-history-bytes", limits.history_bytes, sixteenth);
    if (!settings.given.contains("max-resident-bytes")) limits.resident_bytes = limits.stored_bytes;
  } else {
    lower("max-resident-bytes", limits.resident_bytes, 4 * sixteenth);
    lower("payload-cache-bytes", limits.payload_cache_bytes, sixteenth);
  }
  // On Redis the queues are not in this process, and all gateways must agree on their size.
  if (!is_redis_url(settings.store)) lower("queue-bytes", limits.queue_bytes, sixteenth / 2);

  const bool is_plain = settings.tls_cert.empty() && !settings.grpc_listen;
  const std::size_t connections = std::min(
      connections_for_files(settings), 3 * sixteenth / (is_plain ? connection_bytes : tls_or_grpc_connection_bytes));
  if (settings.connections == 0) settings.connections = connections;
  return settings;
}

std::string describe_sizing(const Settings& settings) {
  using values::show_bytes;
  const Limits& limits = settings.limits;
  return fmt::format(
      "--max-connections {} --max-devices {} --max-stored-bytes {} --max-resident-bytes {} --payload-cache-bytes {} "
      "--max-buffered-bytes {} --max-history-bytes {} --queue-bytes {}",
      settings.connections, limits.devices, show_bytes(limits.stored_bytes), show_bytes(limits.resident_bytes),
      show_bytes(limits.payload_cache_bytes), show_bytes(settings.buffered_bytes), show_bytes(limits.history_bytes),
      show_bytes(limits.queue_bytes));
}

}  // namespace ramen
