#pragma once

#include <bitset>
#include <functional>
#include <map>
#include <string>

#include "core/changes.hpp"
#include "core/revocations.hpp"
#include "core/shard.hpp"
#include "gateway/store/embedded/sqlite.hpp"

namespace ramen {

/// The records of devices, users, topics and revocations, each with a checksum. `write` is called within a transaction,
/// and `settle` after it.
class RecordTables {
 public:
  /// `bytes` is empty if the record is damaged.
  using Visit = std::function<void(const std::string& owner, std::string_view name, std::string_view bytes)>;

  explicit RecordTables(Sqlite& database) : database_(database) {}

  /// Visits all records of a kind. The damaged ones go at the next `write`, and so do topics' that no shard holds.
  void load(Record::Kind kind, const Visit& visit);

  /// One whose time is damaged is given `now`, and saved again.
  std::vector<Revocation> load_revocations(Time now);

  std::size_t count_devices() { return database_.number("SELECT count(*) FROM devices"); }

  /// A shard needs the topic's record that has just been loaded.
  void hold_topic(const std::string& key, std::size_t shard) { topic_holders_[key].set(shard); }

  /// It is kept until a `write` succeeds: no message may be deleted before it is saved.
  void add(Record record, std::size_t shard);

  void write();
  void settle(bool committed);

  static Record record_of(const Revocation& revocation) {
    return {Record::Kind::revocation, revocation.key(), {}, encode_revocation(revocation)};
  }

  /// Writes one at once.
  static void put(Sqlite& database, const Record& record);

 private:
  std::string read_topic(const std::string& key);

  Sqlite& database_;
  TextMap<Record> unsaved_;
  std::vector<std::pair<Record::Kind, std::uint64_t>> unwanted_rows_;
  std::map<Record::Kind, std::vector<std::uint64_t>> damaged_rows_;
  TextMap<std::bitset<max_shards>> topic_holders_;
};

}  // namespace ramen
