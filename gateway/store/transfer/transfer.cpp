#include "gateway/store/transfer/transfer.hpp"

#include "gateway/base/progress.hpp"
#include "gateway/config/redis_url.hpp"
#include "gateway/store/redis/importer.hpp"
#include "gateway/store/transfer/stopped_store.hpp"

namespace ramen {
namespace {

using redis::Command;

std::runtime_error target_in_use(const Settings& settings, std::string_view what) {
  return std::runtime_error(
      fmt::format("Redis already has {} under the prefix {}; nothing was changed there. Choose another "
                  "--redis-prefix, or stop its gateways and delete those keys",
                  what, excerpt(settings.redis_prefix)));
}

/// Sets the format key so that gateways wait, and gives its value. What an earlier run left is deleted, since a gateway
/// may have used the file since.
std::string reserve_target(BlockingClient& client, const std::string& identity) {
  const RedisContext& context = client.context();
  const std::string key = context.layout.format();
  const std::string own_start = fmt::format("{} {} ", RedisImporter::from_file, identity);
  std::string stored;
  client.read(key, Command("GET", key), [&stored](redis::Reply reply) { stored = reply.text(); });
  client.wait();
  if (stored == fmt::format("{} {}", RedisLayout::version, identity))
    throw target_in_use(context.settings, "an earlier copy of this store");
  if (!stored.empty() && !stored.starts_with(own_start)) {
    throw target_in_use(context.settings,
                        stored.starts_with(RedisImporter::from_file) ? "a part of another file" : "a gateway's data");
  }
  if (stored.empty()) {
    client.scan(redis::literal_pattern(context.settings.redis_prefix) + "[12]:*", "",
                [&context](const auto&) { throw target_in_use(context.settings, "a gateway's data"); });
  }

  std::string format = own_start + context.loop_id;
  if (RedisImporter::swap_format(client, stored, format) != format)
    throw target_in_use(context.settings, "a gateway's data");
  if (stored.empty()) return format;
  log::info("starting again after an interrupted run");
  client.scan(context.layout.pattern_of_keys(), "", [&client, &format](const std::vector<std::string>& keys) {
    RedisImporter::check_format(client, format);
    for (const auto& each : keys) client.write(each, Command("UNLINK", each));
    client.wait();
  });
  return format;
}

Transferred fill(StoppedStore& source, RedisImporter& importer) {
  Transferred counts;
  Progress progress("migrating the store to Redis");
  const std::size_t all = source.left();
  const auto add_log = [&](ImportedLog log) {
    counts.messages += log.entries.size();
    counts.devices += log.devices.size();
    for (const auto& device : log.devices) counts.subscriptions += device.state.since.size();
    importer.add(std::move(log));
    progress.report(all - source.left(), all);
  };
  while (auto log = source.take_topic()) add_log(std::move(*log));
  importer.flush();
  while (auto log = source.take_user()) add_log(std::move(*log));
  while (auto room = source.take_room()) {
    ++counts.rooms;
    counts.chat_messages += room->messages.size();
    importer.add(std::move(*room));
    progress.report(all - source.left(), all);
  }
  for (const ImportedKey& key : source.topic_keys()) importer.add_topic_key(key, true);
  counts.keys = source.key_count();
  importer.flush();
  importer.publish(source.events());
  importer.add_revocations(source.revocations());
  return counts;
}

}  // namespace

Transferred transfer_to_redis(const std::string& path, const Settings& settings) {
  redis::Server server = parse_redis_url(settings.store, settings);
  const RedisLayout layout(settings.redis_prefix, server.database);
  server.library = layout.library();

  // Opening the file may migrate it, which a wrong address should not cost.
  BlockingClient client(settings, layout, server);
  try {
    client.read(layout.format(), Command("GET", layout.format()), [](redis::Reply) {});
    client.wait();
  } catch (const Error& error) {
    throw std::runtime_error(error.message);
  }

  std::optional<StoppedStore> source;
  try {
    source.emplace(path, settings.limits);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("cannot use the store {}: {}", path, error.what()));
  }

  try {
    RedisImporter importer(client, reserve_target(client, source->identity()), false);
    const Transferred counts = fill(*source, importer);
    importer.finish(source->identity());
    return counts;
  } catch (const Error& error) {
    throw std::runtime_error(
        fmt::format("{} (the file is still whole, and this command can be run again)", error.message));
  }
}

}  // namespace ramen
