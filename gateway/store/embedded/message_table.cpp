#include "gateway/store/embedded/message_table.hpp"

#include <bitset>

#include "core/assert.hpp"
#include "core/checksum.hpp"
#include "core/shard.hpp"
#include "gateway/store/embedded/message_rows.hpp"

namespace ramen {

using message_rows::Frame;

namespace {

constexpr std::size_t row_bytes = 16 * kib;

std::uint32_t checksum_of_mark(Ending ending) {
  return checksum(ending.position, {ending.fate == Fate::replaced ? "replaced" : "withdrawn"});
}

}  // namespace

bool MessageTable::load(const Visit& visit) {
  bool is_sound = true;
  std::vector<Ending> ended;
  for (auto rows = database_.query("SELECT position, fate, checksum FROM ended ORDER BY position"); rows.next();) {
    const bool is_replaced = rows.number(1) == static_cast<std::uint64_t>(Fate::replaced);
    const Ending ending{rows.number(0), is_replaced ? Fate::replaced : Fate::withdrawn};
    rows.number(2) == checksum_of_mark(ending) ? ended.push_back(ending) : damaged_marks_.push_back(ending.position);
  }
  const auto mark_from = [&ended](Position position) {
    return std::ranges::lower_bound(ended, position, {}, &Ending::position);
  };

  Position last = 0;
  for (auto rows = database_.query("SELECT first_position, headers FROM log ORDER BY first_position"); rows.next();) {
    Rows::value_type entry(rows.number(0), Row());
    const Position first = entry.first;
    Row& row = entry.second;
    // The key has no checksum, but it must lie between the last row's messages and its own.
    const bool is_in_order = first > last;
    const bool is_whole = message_rows::for_each_frame(rows.bytes(1), [&](const Frame& frame) {
      if (!is_in_order || !frame.is_sound() || frame.position <= last || frame.position - first >= row_bytes) {
        row.was_damaged = true;
        return;
      }
      last = frame.position;
      const Publication publication = message_rows::read_header(frame);
      add_to_row(entry, publication, frame.size);
      const auto mark = mark_from(frame.position);
      visit(publication,
            mark != ended.end() && mark->position == frame.position ? std::optional(mark->fate) : std::nullopt);
    });
    row.has_ended = mark_from(first) != mark_from(last + 1);
    row.was_damaged = row.was_damaged || !is_whole || row.slots.empty();
    is_sound = is_sound && !row.was_damaged;
    if (row.slots.empty()) {
      lost_rows_.push_back(first);
      continue;
    }
    if (row.was_damaged) tidying_.insert(first);
    rows_.insert(rows_.end(), std::move(entry));
  }
  return is_sound && damaged_marks_.empty();
}

void MessageTable::add_to_row(Rows::value_type& entry, const Publication& publication, std::size_t header_bytes) const {
  auto& [first, row] = entry;
  std::bitset<max_shards> holders;
  for (const auto& user : publication.users) holders.set(shard_of(user, shards_));
  const auto bytes = static_cast<std::uint32_t>(header_bytes + publication.message->payload_bytes());
  row.slots.resize(publication.message->position - first + 1);
  const std::size_t on_topic = shards_ + (publication.message->retain ? 1 : 0);
  row.slots.back() = {bytes, static_cast<std::uint16_t>(publication.users.empty() ? on_topic : holders.count())};
  row.live_bytes += bytes;
  row.stored_bytes += bytes;
  row.has_receipts = row.has_receipts || publication.message->receipt || publication.message->has_fallback();
}

void MessageTable::append(std::span<const Publication> publications) {
  std::string headers;
  std::string payloads;
  while (!publications.empty()) {
    const Position first = appended_.emplace_back(publications.front().message->position);
    auto& row = *rows_.try_emplace(rows_.end(), first);
    headers.clear();
    payloads.clear();
    for (; !publications.empty() && headers.size() + payloads.size() < row_bytes;
         publications = publications.subspan(1)) {
      const std::size_t before = headers.size();
      message_rows::append(headers, payloads, publications.front());
      add_to_row(row, publications.front(), headers.size() - before);
    }
    database_.run("INSERT INTO log VALUES (?, ?, ?)", first, headers, payloads);
  }
}

MessageTable::Rows::iterator MessageTable::row_of(Position position) {
  const auto next = rows_.upper_bound(position);
  RAMEN_ASSERT(next != rows_.begin());
  const auto row = std::prev(next);
  RAMEN_ASSERT(position - row->first < row->second.slots.size());
  return row;
}

std::vector<std::shared_ptr<Message>> MessageTable::read(std::span<const std::shared_ptr<const Message>> headers) {
  // A shard may have borrowed a message that it also holds.
  std::multimap<Position, std::size_t> wanted;
  for (std::size_t i = 0; i < headers.size(); ++i) wanted.emplace(headers[i]->position, i);
  std::vector<std::shared_ptr<Message>> whole(headers.size());
  for (auto next = wanted.begin(); next != wanted.end();) {
    const auto& [first, row] = *row_of(next->first);
    for (auto rows = database_.query("SELECT payloads FROM log WHERE first_position = ?", first); rows.next();) {
      message_rows::for_each_frame(rows.bytes(0), [&](const Frame& frame) {
        for (auto [found, end] = wanted.equal_range(frame.position); found != end; ++found) {
          auto& message = whole[found->second];
          if (!message) message = message_rows::read_payload(*headers[found->second], frame);
        }
      });
    }
    next = wanted.lower_bound(first + row.slots.size());
  }
  return whole;
}

void MessageTable::release(Position position) {
  auto& [first, row] = *row_of(position);
  Slot& slot = row.slots[position - first];
  // A second release by one shard would delete a message that another still needs.
  RAMEN_ASSERT(slot.holders > 0);
  if (--slot.holders > 0) return;
  if (row.live_bytes == row.stored_bytes) worn_.insert(worn_.end(), first);
  const bool was_untidy = row.live_bytes <= row.stored_bytes / 2;
  row.live_bytes -= slot.bytes;
  if (row.has_receipts) {
    tidying_.insert(first);
  } else if (!was_untidy && row.live_bytes <= row.stored_bytes / 2) {
    untidy_.insert(untidy_.end(), first);
  }
}

void MessageTable::choose_rows(std::span<const Publication> appending) {
  constexpr std::size_t most_waiting = 8192;
  constexpr std::size_t scrubbed_bytes = 8 * mib;
  const bool is_busy = std::exchange(was_appending_, !appending.empty()) || !appending.empty();
  const auto choose = [this](const std::set<Position>& rows, std::size_t bytes, std::size_t most_left) {
    std::size_t chosen = 0;
    std::size_t left = rows.size();
    for (auto next = rows.begin(); next != rows.end() && (chosen < bytes || left > most_left); ++next, --left) {
      chosen += rows_.at(*next).stored_bytes;
      tidying_.insert(*next);
    }
  };
  std::size_t bytes = 0;
  for (const Publication& each : appending) bytes += each.message->payload_bytes() + 64;
  choose(untidy_, bytes, is_busy ? most_waiting : 0);
  choose(scrubbed_, scrubbed_bytes, scrubbed_.size());
}

bool MessageTable::tidy(std::span<const Publication> appending) {
  choose_rows(appending);
  for (const Position first : lost_rows_) {
    if (!rows_.contains(first)) database_.run("DELETE FROM log WHERE first_position = ?", first);
  }
  for (const Position position : damaged_marks_) database_.run("DELETE FROM ended WHERE position = ?", position);
  for (const Ending& ending : ended_) {
    auto& [first, row] = *row_of(ending.position);
    if (row.live_bytes == 0) {
      tidying_.insert(first);
      continue;
    }
    row.has_ended = true;
    database_.run("INSERT OR IGNORE INTO ended VALUES (?, ?, ?)", ending.position,
                  static_cast<std::uint64_t>(ending.fate), checksum_of_mark(ending));
  }
  for (const Position first : tidying_) {
    const Row& row = rows_.at(first);
    if (row.live_bytes > 0) {
      rewrite(first, row);
      continue;
    }
    database_.run("DELETE FROM log WHERE first_position = ?", first);
    if (row.has_ended)
      database_.run("DELETE FROM ended WHERE position >= ? AND position < ?", first, first + row.slots.size());
  }
  return !tidying_.empty();
}

/// Damage that has come since the start is left as it is, for the next start to find.
void MessageTable::rewrite(Position first, const Row& row) {
  std::array<std::string, 2> kept;
  bool is_sound = true;
  Position last_kept = 0;
  for (auto rows = database_.query("SELECT headers, payloads FROM log WHERE first_position = ?", first); rows.next();) {
    for (const int column : {0, 1}) {
      const bool is_whole = message_rows::for_each_frame(rows.bytes(column), [&](const Frame& frame) {
        if (column == 0 && !frame.is_sound()) {
          is_sound = false;
        } else if (frame.position - first < row.slots.size() && row.slots[frame.position - first].holders > 0) {
          message_rows::append(kept[static_cast<std::size_t>(column)], frame);
          if (column == 0) last_kept = frame.position;
        }
      });
      is_sound = is_sound && (is_whole || column == 1);
    }
  }
  if (!is_sound && !row.was_damaged) return;
  database_.run("UPDATE log SET headers = ?, payloads = ? WHERE first_position = ?", kept[0], kept[1], first);
  // After a start, the row would not reach as far as these.
  if (row.has_ended)
    database_.run("DELETE FROM ended WHERE position > ? AND position < ?", std::max(first, last_kept),
                  first + row.slots.size());
}

void MessageTable::settle(bool committed) {
  for (const Position first : std::exchange(appended_, {})) {
    if (!committed) rows_.erase(first);
  }
  if (!committed) return;
  ended_.clear();
  damaged_marks_.clear();
  lost_rows_.clear();
  for (const Position first : std::exchange(tidying_, {})) {
    for (auto* rows : {&worn_, &scrubbed_, &untidy_}) rows->erase(first);
    Row& row = rows_.at(first);
    row.stored_bytes = row.live_bytes;
    row.was_damaged = false;
    if (row.live_bytes == 0) rows_.erase(first);
  }
}

}  // namespace ramen
