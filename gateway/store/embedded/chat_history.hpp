#pragma once

#include <optional>
#include <set>

#include "core/chat.hpp"
#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "gateway/store/embedded/sqlite.hpp"

namespace ramen {

/// The rooms' messages. They stay in the database; only each room's size is in memory.
class ChatHistory {
 public:
  ChatHistory(Sqlite& database, const Limits& limits) : database_(database), limits_(limits) {}

  /// Gives the message its index, and lets the room's oldest go; while all history is full, also the largest room's.
  /// Called within a transaction.
  Result<ChatIndex> append(const ChatPost& post);
  void settle(bool committed);

  Result<HistoryPage> read(const HistoryQuery& query);

 private:
  struct Room {
    std::uint64_t key = 0;  ///< 0 if it has no row.
    ChatIndex last = 0;
    std::size_t bytes = 0;
  };
  struct Sizes {
    std::set<std::pair<std::size_t, std::uint64_t>> rooms;  ///< Bytes, and key.
    std::size_t bytes = 0;
  };

  Sizes& sizes();
  Room find(const std::string& name);
  std::optional<Error> open_room(const ChatPost& post);
  void make_room_for(std::size_t bytes, std::size_t most);
  void drop_until(Room& room, ChatIndex last_dropped);
  void resize(Room& room, std::size_t bytes);
  ChatIndex oldest_of(const Room& room);
  ChatIndex index_of(const Room& room, const MessageId& id);

  Sqlite& database_;
  const Limits& limits_;

  // Both are read from the database when they are first needed, and again after a failed transaction.
  std::optional<Sizes> sizes_;
  std::optional<TextMap<std::size_t>> rooms_opened_;  ///< By user.
};

}  // namespace ramen
