#include "gateway/store/embedded/record_tables.hpp"

#include "core/checksum.hpp"
#include "core/encoding.hpp"
#include "gateway/base/log.hpp"

namespace ramen {
namespace {

struct Statements {
  const char* table;
  const char* select;
  const char* put;
  const char* erase;
  const char* erase_row;
};

#define RAMEN_STATEMENTS(table)                                                                                    \
  Statements{table, "SELECT owner, name, checksum, record, rowid FROM " table,                                     \
             "INSERT INTO " table " VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET checksum = ?3, record = ?4", \
             "DELETE FROM " table " WHERE owner = ? AND name = ?", "DELETE FROM " table " WHERE rowid = ?"}

const Statements& statements_of(Record::Kind kind) {
  static constexpr std::array all{RAMEN_STATEMENTS("devices"), RAMEN_STATEMENTS("users"), RAMEN_STATEMENTS("topics"),
                                  RAMEN_STATEMENTS("revocations"), RAMEN_STATEMENTS("retained")};
  return all[static_cast<std::size_t>(kind)];
}

#undef RAMEN_STATEMENTS

/// Empty if it is damaged.
std::string_view record_in(const Sqlite::Rows& rows) {
  const auto bytes = rows.bytes(3);
  return rows.number(2) == checksum(0, {rows.bytes(0), rows.bytes(1), bytes}) ? bytes : std::string_view();
}

}  // namespace

void RecordTables::load(Record::Kind kind, const Visit& visit) {
  std::string owner;
  for (auto rows = database_.query(statements_of(kind).select); rows.next();) {
    const auto bytes = record_in(rows);
    visit(owner.assign(rows.bytes(0)), rows.bytes(1), bytes);
    if (bytes.empty()) {
      damaged_rows_[kind].push_back(rows.number(4));
    } else if (kind == Record::Kind::topic && !topic_holders_.contains(owner)) {
      unwanted_rows_.emplace_back(kind, rows.number(4));
    }
  }
}

std::vector<Revocation> RecordTables::load_revocations(Time now) {
  std::vector<Revocation> all;
  load(Record::Kind::revocation, [&](const std::string& key, std::string_view, std::string_view bytes) {
    if (!bytes.empty()) return all.push_back(decode_revocation(bytes));
    log::error("a stored revocation is damaged, and may no longer hold; make recent ones again");
    try {
      all.push_back(decode_revocation(key));
    } catch (const encoding::Damaged&) {
      return;
    }
    all.back().time = now;
    add(record_of(all.back()), 0);
  });
  return all;
}

void RecordTables::add(Record record, std::size_t shard) {
  const char kind = static_cast<char>(record.kind);
  const std::string key = joined_key({{&kind, 1}, record.owner, record.name});
  if (record.kind == Record::Kind::topic) {
    if (topic_holders_[record.owner].set(shard, !record.bytes.empty()).none()) {
      topic_holders_.erase(record.owner);
    } else if (record.bytes.empty()) {
      return;
    } else if (const auto earlier = unsaved_.find(key); earlier != unsaved_.end() && !earlier->second.bytes.empty()) {
      record.bytes = merge_topic_records(earlier->second.bytes, record.bytes);
    }
  }
  unsaved_.insert_or_assign(key, std::move(record));
}

void RecordTables::write() {
  for (const auto& damaged : damaged_rows_) {
    const Statements& statements = statements_of(damaged.first);
    database_.erase_damaged(statements.table, [&] {
      for (const auto row : damaged.second) database_.run(statements.erase_row, row);
    });
  }
  for (const auto& [kind, row] : unwanted_rows_) database_.run(statements_of(kind).erase_row, row);
  for (auto& [key, record] : unsaved_) {
    if (record.kind == Record::Kind::topic && !record.bytes.empty()) {
      if (const std::string kept = read_topic(record.owner); !kept.empty())
        record.bytes = merge_topic_records(kept, record.bytes);
    }
    put(database_, record);
  }
}

std::string RecordTables::read_topic(const std::string& key) {
  auto rows = database_.query("SELECT owner, name, checksum, record FROM topics WHERE owner = ?", key);
  return std::string(rows.next() ? record_in(rows) : "");
}

void RecordTables::put(Sqlite& database, const Record& record) {
  const auto& [kind, owner, name, bytes] = record;
  if (bytes.empty()) return database.run(statements_of(kind).erase, owner, name);
  database.run(statements_of(kind).put, owner, name, checksum(0, {owner, name, bytes}), bytes);
}

void RecordTables::settle(bool committed) {
  if (!committed) return;
  if (!unsaved_.empty()) unsaved_ = TextMap<Record>();
  unwanted_rows_.clear();
  damaged_rows_.clear();
}

}  // namespace ramen
