#pragma once

#include <optional>
#include <string>

#include "core/changes.hpp"
#include "gateway/net/descriptor.hpp"
#include "gateway/store/embedded/sqlite.hpp"

namespace ramen {

/// The values of `runs.running`.
enum class RunState : std::uint8_t { stopped, running, copied };

/// Reads the header itself, because SQLite may write to a file that it opens, or find it too damaged to open. Gives the
/// format version, or nothing for an empty file. Throws `std::runtime_error` unless it is a store.
std::optional<std::uint32_t> read_format_version(const Descriptor& file);

/// Opens or creates a store's file, for this process alone. Throws `std::runtime_error`.
Descriptor lock_store(const std::string& path);

/// Throws `std::runtime_error` unless it is a store, in a format that this gateway reads.
void check_format(Sqlite& database);

/// The SQLite database of an embedded store, opened for this process alone and in the present format.
class StoreFile {
 public:
  static constexpr std::uint32_t format_version = 2;

  /// With no path, it is in memory. A file that is foreign, newer or in use is left untouched: it throws
  /// `std::runtime_error`. An older one is migrated.
  StoreFile(const std::optional<std::string>& path, bool sync_full);

  Sqlite& database() { return *database_; }
  const Run& run() const { return run_; }

  /// The store has lost something, and cannot tell whose it was: every device that it has is owed a gap.
  void reset();
  void mark_clean();

  /// Leaves no old copy of a page in the write-ahead log. False if a reader, such as a backup, still needs some.
  bool wipe_log();

  /// Whether the files may still have the text of a deleted post.
  bool is_wipe_owed() { return database_->number("SELECT owes_wipe FROM runs") != 0; }
  void set_wipe_owed(bool is_owed) { database_->run("UPDATE runs SET owes_wipe = ?", is_owed ? 1U : 0U); }

  /// No message has had a higher position, unless the store still has it.
  Position last_position();
  void set_last_position(Position position);

  const std::string& identity() const { return identity_; }

 private:
  void create_tables();
  void begin_run(bool sync_full);

  Descriptor lock_;  ///< Before `database_`: closing any descriptor of the file drops SQLite's own locks.
  std::optional<Sqlite> database_;
  Run run_;
  std::string identity_;
};

}  // namespace ramen
