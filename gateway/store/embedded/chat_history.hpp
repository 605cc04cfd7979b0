#pragma once

#include <optional>

#include "core/chat.hpp"
#include "core/error.hpp"
#include "core/room_sizes.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/store/embedded/job.hpp"
#include "gateway/store/embedded/sqlite.hpp"

namespace ramen {

/// The rooms' messages. They stay in the database; only each room's size and opener are in memory.
class ChatHistory {
 public:
  ChatHistory(Sqlite& database, const Limits& limits);

  /// For the rows of format 1, which had none. Called within a transaction.
  static void add_checksums(Sqlite& database);

  /// For format 1, which took names as they came. Rooms whose names then are the same become one, in the order of time.
  /// It comes before `add_checksums`.
  static void compose_names(Sqlite& database);

  /// Gives the message its index, and lets the room's oldest go; while all history is full, also those of the room that
  /// must give way. Called within a transaction.
  Result<ChatIndex> append(const ChatPost& post);
  enum class Erased : std::uint8_t { now, before, unknown };

  // These are called within a transaction too.

  /// Gives a post's deletion its index.
  Erased erase(ChatDeletion& deletion);
  Result<std::size_t> mark_read(const ReadMark& mark);
  void erase_marks(const std::string& user);

  void settle(bool committed);

  /// A damaged message is given as a placeholder, so that no index is skipped.
  Result<HistoryPage> read(const HistoryQuery& query);
  std::optional<ChatMessage> find(const std::string& room, const MessageId& id);

  /// The post that has the same `client_key`, or what is left of it.
  std::optional<ChatMessage> find_first(const ChatPost& repeat);

  /// Takes it one step further.
  RoomListing list(RoomListing listing);

 private:
  struct Room {
    RoomSizes::Key key = 0;  ///< 0 if it has no row.
    ChatIndex last = 0;
  };

  RoomSizes& sizes();
  Room find(const std::string& name);
  Result<Room> open_room(const ChatPost& post);
  void drop_until(RoomSizes::Key room, ChatIndex last_dropped);
  void resize(RoomSizes::Key room, std::size_t bytes);
  ChatIndex oldest_of(RoomSizes::Key room);
  std::optional<ChatMessage> entry_at(const std::string& room, ChatIndex index);
  void insert(const Room& room, const ChatMessage& entry, std::string_view client_key = {});
  void erase_room(RoomSizes::Key room);
  ChatIndex move_mark(const std::string& user, RoomSizes::Key room, ChatIndex index);
  RoomOutline outline_of(const Room& room, bool finds_gone = true);
  RoomSummary summary_of(const std::string& name, ChatIndex mark);
  ChatIndex index_of(const Room& room, const MessageId& id);

  Sqlite& database_;
  const Limits& limits_;
  std::optional<RoomSizes> sizes_;  ///< Read again after a failed transaction that changed it.
  bool has_changed_ = false;
  RoomSizes::Key damaged_room_ = 0;  ///< The last attempt to drop its oldest messages met a damaged key.
  Interval damage_lines_{std::chrono::seconds(1)};
};

}  // namespace ramen
