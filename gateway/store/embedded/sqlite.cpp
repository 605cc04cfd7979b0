#include "gateway/store/embedded/sqlite.hpp"

#include "gateway/store/embedded/wiping_vfs.hpp"

#include <sqlite3.h>

#include <cstring>

namespace ramen {
namespace {

constexpr int busy_timeout_ms = 2000;

std::string immutable_uri(std::string_view path) {
  std::string uri = "file://";
  for (const char c : path) uri += c == '%' ? "%25" : c == '?' ? "%3F" : c == '#' ? "%23" : std::string(1, c);
  return uri + "?immutable=1";
}

}  // namespace

Sqlite::Sqlite(const std::string& path, Access access) {
  const std::string name = access == Access::read_unchanging ? immutable_uri(path) : path;
  const int flags = SQLITE_OPEN_NOMUTEX | (access == Access::write ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE
                                                                   : SQLITE_OPEN_READONLY | SQLITE_OPEN_URI);
  if (const int result = sqlite3_open_v2(name.c_str(), &handle_, flags, wiping_vfs()); result != SQLITE_OK) {
    sqlite3_close(handle_);
    throw SqliteError(sqlite3_errstr(result));
  }
  sqlite3_busy_timeout(handle_, busy_timeout_ms);
}

bool Sqlite::restart_log() {
  sqlite3_busy_timeout(handle_, 0);
  const int result = sqlite3_wal_checkpoint_v2(handle_, nullptr, SQLITE_CHECKPOINT_RESTART, nullptr, nullptr);
  sqlite3_busy_timeout(handle_, busy_timeout_ms);
  if (result != SQLITE_OK && result != SQLITE_BUSY) fail();
  return result == SQLITE_OK;
}

Sqlite::~Sqlite() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(handle_);
}

void Sqlite::fail() const {
  std::string cause = sqlite3_errmsg(handle_);
  if (sqlite3_errcode(handle_) == SQLITE_IOERR && sqlite3_system_errno(handle_) != 0) {
    cause.append(" (").append(std::strerror(sqlite3_system_errno(handle_))).append(")");
  }
  if (sqlite3_errcode(handle_) == SQLITE_CORRUPT) throw SqliteCorrupt(cause);
  throw SqliteError(cause);
}

void Sqlite::run_script(const std::string& sql) {
  if (sqlite3_exec(handle_, sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) fail();
}

/// Only with a writable schema will SQLite delete a row that is missing from an index.
void Sqlite::erase_damaged(std::string_view table, const std::function<void()>& erase) {
  {
    const auto restore = [](sqlite3* handle) {
      sqlite3_db_config(handle, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 0, nullptr);
    };
    const std::unique_ptr<sqlite3, decltype(restore)> writable(handle_, restore);
    sqlite3_db_config(handle_, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, nullptr);
    erase();
  }
  run_script(std::string("REINDEX ").append(table));
}

bool Sqlite::is_database() {
  const int result = sqlite3_exec(handle_, "PRAGMA schema_version", nullptr, nullptr, nullptr);
  if (result != SQLITE_OK && result != SQLITE_NOTADB) fail();
  return result == SQLITE_OK;
}

void Sqlite::copy_from(Sqlite& source, const std::function<void(std::uint64_t, std::uint64_t)>& report) {
  constexpr int pages_per_step = 1024;
  const std::unique_ptr<sqlite3_backup, int (*)(sqlite3_backup*)> backup(
      sqlite3_backup_init(handle_, "main", source.handle_, "main"), sqlite3_backup_finish);
  if (!backup) fail();
  int result = SQLITE_OK;
  while ((result = sqlite3_backup_step(backup.get(), pages_per_step)) == SQLITE_OK) {
    const int all = sqlite3_backup_pagecount(backup.get());
    report(static_cast<std::uint64_t>(all - sqlite3_backup_remaining(backup.get())), static_cast<std::uint64_t>(all));
  }
  if (result != SQLITE_DONE) throw SqliteError(sqlite3_errstr(result));
}

void Sqlite::roll_back() {
  if (!sqlite3_get_autocommit(handle_)) sqlite3_exec(handle_, "ROLLBACK", nullptr, nullptr, nullptr);
}

void Sqlite::checkpoint_on_close(bool enabled) {
  sqlite3_db_config(handle_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, enabled ? 0 : 1, nullptr);
}

sqlite3_stmt* Sqlite::prepare(const char* sql) {
  sqlite3_stmt*& statement = statements_[sql];
  if (!statement && sqlite3_prepare_v3(handle_, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr) != SQLITE_OK)
    fail();
  return statement;
}

void Sqlite::Rows::Reset::operator()(sqlite3_stmt* statement) const {
  sqlite3_reset(statement);
}

void Sqlite::Rows::bind(int index, std::uint64_t value) {
  sqlite3_bind_int64(statement_.get(), index, static_cast<sqlite3_int64>(value));
}

void Sqlite::Rows::bind(int index, std::string_view value) {
  // A null pointer would bind NULL.
  const char* data = value.empty() ? "" : value.data();
  if (sqlite3_bind_blob64(statement_.get(), index, data, value.size(), SQLITE_STATIC) != SQLITE_OK) database_.fail();
}

bool Sqlite::Rows::next() {
  const int result = sqlite3_step(statement_.get());
  if (result != SQLITE_ROW && result != SQLITE_DONE) database_.fail();
  return result == SQLITE_ROW;
}

std::uint64_t Sqlite::Rows::number(int column) const {
  return static_cast<std::uint64_t>(sqlite3_column_int64(statement_.get(), column));
}

std::string_view Sqlite::Rows::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

}  // namespace ramen
