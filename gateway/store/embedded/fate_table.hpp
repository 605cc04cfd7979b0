#pragma once

#include "core/checksum.hpp"
#include "core/fate_book.hpp"
#include "gateway/store/embedded/sqlite.hpp"

namespace ramen::fate_table {

// The copy of a `FateBook`, a row for each page.

inline void load(Sqlite& database, FateBook& book, Time now) {
  for (auto rows = database.query("SELECT page, checksum, frames FROM fates ORDER BY page"); rows.next();) {
    const std::string_view frames = rows.bytes(2);
    book.restore(rows.number(0), rows.number(1) == checksum(rows.number(0), {frames}) ? frames : "", now);
  }
}

/// Within a transaction.
inline void write(Sqlite& database, const FateBook& book) {
  book.for_each_unsaved([&database](std::uint64_t page, std::string_view frames) {
    if (frames.empty()) return database.run("DELETE FROM fates WHERE page = ?", page);
    database.run("INSERT OR REPLACE INTO fates VALUES (?, ?, ?)", page, checksum(page, {frames}), frames);
  });
}

}  // namespace ramen::fate_table
