#include <csignal>
#include <iostream>

#include "gateway/app/commands/commands.hpp"
#include "gateway/base/log.hpp"
#include "gateway/config/load.hpp"
#include "gateway/config/redis_url.hpp"
#include "gateway/store/transfer/transfer.hpp"

namespace ramen::cli {

void migrate(const MigrateArguments& arguments, Settings settings) {
  // A URL is never printed: it may hold a password.
  if (arguments.from.empty() || arguments.from.find("://") != std::string::npos || has_redis_scheme(arguments.from))
    throw UsageError("--from must name a store's file; see --help migrate");
  settings.store = arguments.to;
  try {
    parse_redis_url(settings.store, settings);
  } catch (const std::runtime_error& error) {
    throw UsageError(fmt::format("--to: {}", error.what()));
  }
  log::configure(settings.log_level, settings.log_json);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const Transferred counts = transfer_to_redis(arguments.from, settings);
  std::cout << fmt::format(
      "migrated {} to Redis\ndevices: {}\nsubscriptions: {}\nmessages: {}\nidempotency keys: {}\nrooms: {}\n"
      "chat messages: {}\n",
      arguments.from, counts.devices, counts.subscriptions, counts.messages, counts.keys, counts.rooms,
      counts.chat_messages);
}

}  // namespace ramen::cli
