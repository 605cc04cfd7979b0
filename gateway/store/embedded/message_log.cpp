#include "gateway/store/embedded/message_log.hpp"

#include <bitset>

#include "core/assert.hpp"
#include "core/shard.hpp"
#include "gateway/store/records.hpp"

namespace ramen {

std::vector<Publication> MessageLog::load() {
  std::vector<Publication> publications;
  for (auto rows = database_.query("SELECT first_position, records FROM log ORDER BY first_position"); rows.next();) {
    const Position first = rows.number(0);
    Row& row = rows_[first];
    for (auto bytes = rows.bytes(1); !bytes.empty();) {
      add_to_row(row, first, publications.emplace_back(records::take_publication(bytes)));
    }
  }
  return publications;
}

void MessageLog::add_to_row(Row& row, Position first, const Publication& publication) const {
  std::bitset<max_shards> holders;
  for (const auto& user : publication.users) holders.set(shard_of(user, shards_));
  row.holders.resize(publication.message->position - first + 1);
  row.holders.back() = static_cast<std::uint16_t>(publication.users.empty() ? shards_ : holders.count());
  ++row.live;
  ++row.stored;
  row.has_receipts = row.has_receipts || publication.message->receipt;
}

void MessageLog::append(std::span<const Publication> publications) {
  constexpr std::size_t row_bytes = 16 * kib;
  std::string bytes;
  while (!publications.empty()) {
    const Position first = publications.front().message->position;
    Row& row = rows_[appended_.emplace_back(first)];
    for (bytes.clear(); !publications.empty() && bytes.size() < row_bytes; publications = publications.subspan(1)) {
      records::append_publication(bytes, publications.front());
      add_to_row(row, first, publications.front());
    }
    database_.run("INSERT INTO log VALUES (?, ?)", first, bytes);
  }
}

void MessageLog::release(Position position) {
  const auto next_row = rows_.upper_bound(position);
  RAMEN_ASSERT(next_row != rows_.begin());
  auto& [first, row] = *std::prev(next_row);
  // A second release by one shard would delete a message that another still needs.
  RAMEN_ASSERT(position - first < row.holders.size() && row.holders[position - first] > 0);
  if (--row.holders[position - first] > 0) return;
  if (--row.live <= row.stored / 2 || row.has_receipts) untidy_.insert(first);
}

void MessageLog::tidy() {
  for (const Position first : untidy_) {
    if (const Row& row = rows_.at(first); row.live > 0) {
      rewrite(first, row);
    } else {
      database_.run("DELETE FROM log WHERE first_position = ?", first);
    }
  }
}

void MessageLog::rewrite(Position first, const Row& row) {
  std::string kept;
  for (auto rows = database_.query("SELECT records FROM log WHERE first_position = ?", first); rows.next();) {
    for (auto bytes = rows.bytes(0); !bytes.empty();) {
      const Publication publication = records::take_publication(bytes);
      if (row.holders[publication.message->position - first] > 0) records::append_publication(kept, publication);
    }
  }
  database_.run("UPDATE log SET records = ? WHERE first_position = ?", kept, first);
}

void MessageLog::settle(bool committed) {
  for (const Position first : std::exchange(appended_, {})) {
    if (!committed) rows_.erase(first);
  }
  if (!committed) return;
  for (const Position first : std::exchange(untidy_, {})) {
    Row& row = rows_.at(first);
    row.stored = row.live;
    if (row.live == 0) rows_.erase(first);
  }
}

}  // namespace ramen
