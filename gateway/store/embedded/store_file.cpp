#include "gateway/store/embedded/store_file.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "gateway/base/log.hpp"
#include "gateway/store/embedded/migration.hpp"
#include "gateway/store/embedded/schema.hpp"
#include "gateway/store/embedded/wiping_vfs.hpp"

namespace ramen {
namespace {

constexpr std::uint32_t application_id = 0x52414D4E;  // "RAMN"

constexpr auto stopped = static_cast<std::uint64_t>(RunState::stopped);
constexpr auto running = static_cast<std::uint64_t>(RunState::running);
constexpr auto copied = static_cast<std::uint64_t>(RunState::copied);

void check_application(std::uint64_t id) {
  if (id != application_id) throw std::runtime_error("it is not a Ramen Gateway store; it was left untouched");
}

void check_version(std::uint64_t version) {
  if (version > StoreFile::format_version) {
    throw std::runtime_error(fmt::format("it is from a newer gateway (format version {}; this one reads up to {})",
                                         version, StoreFile::format_version));
  }
}

bool has_write_ahead_log(const std::string& path) {
  std::error_code error;
  const auto size = std::filesystem::file_size(std::filesystem::canonical(path) += "-wal", error);
  return !error && size > 0;
}

/// It changes each time that the machine starts.
std::string boot_id() {
  std::string id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
  return id;
}

}  // namespace

Descriptor lock_store(const std::string& path) {
  Descriptor lock(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!lock) throw std::runtime_error(std::strerror(errno));
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    throw std::runtime_error(errno == EWOULDBLOCK ? "it is in use by another gateway" : std::strerror(errno));
  }
  return lock;
}

void check_format(Sqlite& database) {
  check_application(database.number("PRAGMA application_id"));
  check_version(database.number("PRAGMA user_version"));
}

std::optional<std::uint32_t> read_format_version(const Descriptor& file) {
  std::array<std::uint32_t, 25> header{};
  if (::pread(file.get(), header.data(), sizeof header, 0) == 0) return std::nullopt;
  const bool is_sqlite = std::memcmp(header.data(), "SQLite format 3", 16) == 0;
  check_application(is_sqlite ? ntohl(header[68 / 4]) : 0);
  return ntohl(header[60 / 4]);
}

StoreFile::StoreFile(const std::optional<std::string>& path, bool sync_full) {
  if (path) {
    lock_ = lock_store(*path);
    check_version(read_format_version(lock_).value_or(format_version));
  }
  const bool had_log = path && has_write_ahead_log(*path);
  // With "./", SQLite takes no name for one of its special ones.
  Sqlite& database = database_.emplace(!path ? ":memory:" : path->starts_with('/') ? *path : "./" + *path);
  database.checkpoint_on_close(false);
  if (database.number("PRAGMA page_count") == 0) create_tables();
  // The header that was checked may have a newer copy in the write-ahead log.
  check_format(database);

  // That this run began must outlive even a power cut, or its numbers would be given again.
  database.run_script(R"(
    PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 16777216; PRAGMA secure_delete = ON;
    PRAGMA synchronous = FULL;
  )");
  database.run_script(fmt::format("PRAGMA max_page_count = {}", most_wiped_pages));
  // Only a clean stop removes the write-ahead log, so this is a copy that was made of a running store.
  if (!had_log) database.run("UPDATE runs SET running = ? WHERE running = ?", copied, running);
  if (database.number("PRAGMA user_version") == 1) migrate_from_format_1(database);
  begin_run(sync_full);
}

void StoreFile::begin_run(bool sync_full) {
  Sqlite& database = *database_;
  const std::string boot = boot_id();
  const auto state = database.number("SELECT running FROM runs");
  bool may_lack_commits = false;
  for (auto rows = database.query("SELECT identity, boot, generation, reset_generation, reset_salt FROM runs");
       rows.next();) {
    identity_ = rows.bytes(0);
    may_lack_commits = state == running && !rows.bytes(1).empty() && rows.bytes(1) != boot;
    run_ = {rows.number(2) + (state == stopped ? 0 : 1), rows.number(3), rows.number(4)};
  }
  database.run("BEGIN");
  database.run("UPDATE runs SET generation = ?, running = ?, boot = ?", run_.generation, running,
               sync_full ? "" : boot);
  if (state == copied || may_lack_commits) {
    log::warn("the store may have gone back in time, since {}; every device gets a gap",
              may_lack_commits ? "the machine went down under --sync normal" : "it is a copy");
    reset();
  }
  database.run("COMMIT");
  if (!sync_full) database.run_script("PRAGMA synchronous = NORMAL");
}

void StoreFile::reset() {
  run_.reset_generation = ++run_.generation;
  run_.reset_salt = database_->number("SELECT random()");
  database_->run("UPDATE runs SET generation = ?1, reset_generation = ?1, reset_salt = ?2", run_.generation,
                 run_.reset_salt);
}

/// Before the switch to WAL, so that the file itself carries its identity from the start.
void StoreFile::create_tables() {
  database_->run_script(fmt::format("BEGIN; PRAGMA application_id = {}; PRAGMA user_version = {}; {} {} {} COMMIT;",
                                    application_id, format_version, schema::delivery_tables, schema::other_tables,
                                    schema::reading_tables));
}

Position StoreFile::last_position() {
  return database_->number("SELECT last_position FROM runs");
}

void StoreFile::set_last_position(Position position) {
  database_->run("UPDATE runs SET last_position = ?", position);
}

/// An empty log would be taken for the sign of a copy. So the next commit, which starts it again, is what cuts it
/// short.
bool StoreFile::wipe_log() {
  Sqlite& database = *database_;
  if (!database.restart_log()) return false;
  // The pages in its cache have not been wiped.
  database.run_script("PRAGMA shrink_memory");
  const auto limit = database.number("PRAGMA journal_size_limit");
  database.run_script(fmt::format(
      "PRAGMA journal_size_limit = 0; UPDATE runs SET probe = randomblob(8); PRAGMA journal_size_limit = {}", limit));
  return true;
}

void StoreFile::mark_clean() {
  database_->run("UPDATE runs SET running = ?", stopped);
  database_->checkpoint_on_close(true);
}

}  // namespace ramen
