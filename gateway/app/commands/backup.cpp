#include "gateway/store/embedded/backup.hpp"

#include <csignal>
#include <iostream>

#include "gateway/app/commands/commands.hpp"
#include "gateway/base/log.hpp"
#include "gateway/config/load.hpp"
#include "gateway/config/redis_url.hpp"

namespace ramen::cli {
namespace {

void prepare_to_copy(std::string_view command, const std::string& file, const Settings& settings) {
  // A URL is never printed: it may hold a password.
  if (settings.store.find("://") != std::string::npos || has_redis_scheme(settings.store))
    throw UsageError(fmt::format("{} is for a store in a file; for Redis, use Redis's own snapshots", command));
  if (equal_ignoring_case(settings.store, "memory"))
    throw UsageError(fmt::format("{} is for a store in a file, and --store is memory", command));
  if (file.empty()) throw UsageError(fmt::format("{0} needs a file's name; see --help {0}", command));
  log::configure(settings.log_level, settings.log_json);
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace

void backup(const std::string& destination, const Settings& settings) {
  prepare_to_copy("backup", destination, settings);
  back_up_store(settings.store, destination);
  std::cout << fmt::format("backed up {} to {}\n", settings.store, destination);
}

void restore(const std::string& backup, const Settings& settings) {
  prepare_to_copy("restore", backup, settings);
  restore_store(settings.store, backup);
  std::cout << fmt::format("restored {} from {}\n", settings.store, backup);
}

}  // namespace ramen::cli
