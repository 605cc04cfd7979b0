#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "core/changes.hpp"
#include "core/delivery.hpp"
#include "core/message.hpp"
#include "gateway/store/embedded/sqlite.hpp"

namespace ramen {

/// The stored messages, each written once. A row holds a run of them, because a row costs far more than its bytes.
/// `append` and `tidy` are called within a transaction, and `settle` after it.
class MessageTable {
 public:
  using Visit = std::function<void(const Publication&, std::optional<Fate> ended)>;

  MessageTable(Sqlite& database, std::size_t shards) : database_(database), shards_(shards) {}

  /// Visits all of them in order, without their payloads. Gives false if some were damaged; those go at the next
  /// `tidy`.
  bool load(const Visit& visit);

  void append(std::span<const Publication> publications);

  /// Each of `headers` with its payload, or null if that is damaged.
  std::vector<std::shared_ptr<Message>> read(std::span<const std::shared_ptr<const Message>> headers);

  /// One shard no longer needs the message.
  void release(Position position);
  void mark_ended(Ending ending) { ended_.push_back(ending); }

  /// Deletes the rows that no shard needs, and rewrites those that are at least half dead. A message with `receipt`
  /// goes at once: replayed after its user was forgotten, it would be reported a second time. Gives whether any went.
  ///
  /// SQLite writes zeros over a freed page, unless the same transaction fills it again. So while messages keep coming,
  /// it frees only about as much as is `appending`.
  bool tidy(std::span<const Publication> appending);

  /// Has the next few `tidy` remove every message that no shard needs now.
  void start_scrub() { scrubbed_.merge(worn_); }
  bool is_scrubbing() const { return !scrubbed_.empty(); }

  void settle(bool committed);

 private:
  struct Slot {
    std::uint32_t bytes = 0;
    std::uint16_t holders = 0;  ///< The shards that need it.
  };

  struct Row {
    std::vector<Slot> slots;  ///< For each position from the row's first.
    std::uint32_t live_bytes = 0;
    std::uint32_t stored_bytes = 0;
    bool has_receipts = false;  ///< Or fallbacks, which a replay would repeat too.
    bool has_ended = false;
    bool was_damaged = false;
  };

  using Rows = std::map<Position, Row>;

  void add_to_row(Rows::value_type& entry, const Publication& publication, std::size_t header_bytes) const;
  Rows::iterator row_of(Position position);
  void choose_rows(std::span<const Publication> appending);
  void rewrite(Position first, const Row& row);

  Sqlite& database_;
  std::size_t shards_;
  Rows rows_;
  std::vector<Position> appended_;  ///< Rows of the open transaction.
  std::set<Position> worn_;         ///< The rows that have a dead message,
  std::set<Position> scrubbed_;     ///< unless they are here.
  std::set<Position> untidy_;
  std::set<Position> tidying_;  ///< Those that must not wait.
  bool was_appending_ = false;
  std::vector<Ending> ended_;  ///< Yet to be written.
  std::vector<Position> damaged_marks_;
  std::vector<Position> lost_rows_;  ///< Those of which nothing could be loaded.
};

}  // namespace ramen
