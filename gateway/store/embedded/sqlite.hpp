#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>

struct sqlite3;
struct sqlite3_stmt;

namespace ramen {

struct SqliteError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// SQLite has found its own structures to be wrong.
struct SqliteCorrupt : SqliteError {
  using SqliteError::SqliteError;
};

/// A SQLite connection, for one thread at a time. Texts are bound as blobs. Every call may throw `SqliteError`.
class Sqlite {
 public:
  /// A running statement. Its bound texts must outlive it.
  class Rows {
   public:
    Rows(Sqlite& database, sqlite3_stmt* statement) : database_(database), statement_(statement) {}

    bool next();
    std::uint64_t number(int column) const;

    /// Good until `next`.
    std::string_view bytes(int column) const;

   private:
    friend class Sqlite;
    struct Reset {
      void operator()(sqlite3_stmt* statement) const;
    };

    void bind(int index, std::uint64_t value);
    void bind(int index, std::string_view value);

    Sqlite& database_;
    std::unique_ptr<sqlite3_stmt, Reset> statement_;
  };

  enum class Access : std::uint8_t {
    write,  ///< Creates the file if need be.
    read,
    read_unchanging,  ///< Takes no locks, and neither reads nor creates a write-ahead log. The path must be absolute.
  };

  explicit Sqlite(const std::string& path, Access access = Access::write);
  ~Sqlite();
  Sqlite(const Sqlite&) = delete;
  Sqlite& operator=(const Sqlite&) = delete;

  void run_script(const std::string& sql);

  /// `sql` must be a literal: its prepared form is kept under its address.
  template <class... Values>
  Rows query(const char* sql, const Values&... values) {
    Rows rows(*this, prepare(sql));
    [[maybe_unused]] int index = 0;
    (rows.bind(++index, values), ...);
    return rows;
  }

  template <class... Values>
  void run(const char* sql, const Values&... values) {
    query(sql, values...).next();
  }

  /// The first column of the first row, or 0.
  template <class... Values>
  std::uint64_t number(const char* sql, const Values&... values) {
    Rows rows = query(sql, values...);
    return rows.next() ? rows.number(0) : 0;
  }

  /// Runs `erase`, which may delete rows whose keys are damaged, and then builds the table's indexes again.
  void erase_damaged(std::string_view table, const std::function<void()>& erase);

  /// Whether the file begins as SQLite's do, or is empty.
  bool is_database();

  /// Replaces all of this database, and reports the pages that are done and their total as it goes.
  void copy_from(Sqlite& source, const std::function<void(std::uint64_t, std::uint64_t)>& report);

  /// Ends any open transaction, and does not throw.
  void roll_back();

  /// Moves all of the write-ahead log into the file, so that the next commit starts it again. It waits for no reader.
  bool restart_log();

  /// Whether closing moves the write-ahead log into the file.
  void checkpoint_on_close(bool enabled);

 private:
  sqlite3_stmt* prepare(const char* sql);
  [[noreturn]] void fail() const;

  sqlite3* handle_ = nullptr;
  std::unordered_map<const char*, sqlite3_stmt*> statements_;
};

}  // namespace ramen
