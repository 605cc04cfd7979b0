#include "gateway/store/embedded/chat_history.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <utility>

#include "core/checksum.hpp"
#include "core/store_errors.hpp"
#include "gateway/base/log.hpp"
#include "gateway/base/progress.hpp"

namespace ramen {
namespace {

std::uint64_t chat_checksum(ChatIndex index, std::string_view id, std::string_view json) {
  return checksum(index, {id, json});
}

/// Its time is the id's, kept to a year of four digits: `created_at` comes last and has a fixed width.
std::string damaged_chat_json(const MessageId& id) {
  constexpr std::uint64_t end_of_9999 = 253'402'300'799;
  const auto seconds = static_cast<std::time_t>(std::min((id.high >> 16U) / 1000, end_of_9999));
  return fmt::format(R"({{"message_id":"{}","username":"","content":"","damaged":true,"created_at":"{:%F %T}"}})",
                     id.text(), fmt::gmtime(seconds));
}

}  // namespace

ChatHistory::ChatHistory(Sqlite& database, const Limits& limits) : database_(database), limits_(limits) {
  sizes();
}

void ChatHistory::add_checksums(Sqlite& database) {
  Progress progress("migrating the store's chat");
  const auto all = database.number("SELECT count(*) FROM chat");
  std::uint64_t done = 0;
  for (auto rows = database.query("SELECT rowid, chat_index, message_id, json FROM chat ORDER BY 1"); rows.next();) {
    database.run("UPDATE chat SET checksum = ? WHERE rowid = ?",
                 chat_checksum(rows.number(1), rows.bytes(2), rows.bytes(3)), rows.number(0));
    progress.report(++done, all);
  }
}

/// The file does not say who opened a room, so it counts for the author of its oldest message.
RoomSizes& ChatHistory::sizes() {
  if (sizes_) return *sizes_;
  RoomSizes sizes(limits_);
  auto rows = database_.query(
      "SELECT room, (SELECT iif(json_valid(CAST(json AS TEXT)), json_extract(CAST(json AS TEXT), '$.username'), '')"
      " FROM chat WHERE chat.room = rooms.room ORDER BY chat_index LIMIT 1), bytes FROM rooms");
  while (rows.next()) sizes.add(rows.number(0), std::string(rows.bytes(1)), rows.number(2));
  return sizes_.emplace(std::move(sizes));
}

ChatHistory::Room ChatHistory::find(const std::string& name) {
  auto rows = database_.query("SELECT room, last_index FROM rooms WHERE name = ?", name);
  return rows.next() ? Room{rows.number(0), rows.number(1)} : Room();
}

Result<ChatIndex> ChatHistory::append(const ChatPost& post) {
  const std::string& json = post.message.json;
  // Under a limit that has been lowered, history only ceases to grow.
  const std::size_t most = std::max(limits_.history_bytes, sizes().bytes());
  if (json.size() > most) {
    return Error(Status::too_large, "history_full",
                 "the message is larger than all of history may be, {} bytes (--max-history-bytes)", most);
  }
  has_changed_ = true;
  Result<Room> room = find(post.room);
  if (room->key == 0) room = open_room(post);
  if (!room) return room.error();

  const ChatIndex index = room->last + 1;
  if (index > limits_.room_messages) drop_until(room->key, index - limits_.room_messages);
  while (sizes().bytes() + json.size() > most) {
    const auto other = sizes().next_to_give_way();
    const ChatIndex oldest = oldest_of(other);
    oldest == 0 ? resize(other, 0) : drop_until(other, oldest);
  }
  const std::string id = post.message.id.text();
  database_.run("INSERT INTO chat VALUES (?, ?, ?, ?, ?)", room->key, index, id, json, chat_checksum(index, id, json));
  database_.run("UPDATE rooms SET last_index = ? WHERE room = ?", index, room->key);
  resize(room->key, sizes().bytes_of(room->key) + json.size());
  return index;
}

Result<ChatHistory::Room> ChatHistory::open_room(const ChatPost& post) {
  if (sizes().rooms() >= limits_.rooms) {
    return Error(Status::unavailable, "too_many_rooms", "the gateway has {} rooms, which is the most (--max-rooms)",
                 limits_.rooms);
  }
  if (post.chose_room && sizes().opened_by(post.username) >= sizes().most_opened()) {
    return too_many_user_rooms(sizes().most_opened());
  }
  database_.run("INSERT INTO rooms VALUES (NULL, ?, 0, 0)", post.room);
  const Room room = find(post.room);
  sizes().add(room.key, post.username, 0);
  return room;
}

void ChatHistory::drop_until(RoomSizes::Key room, ChatIndex last_dropped) {
  const std::size_t held = sizes().bytes_of(room);
  const auto freed =
      database_.number("SELECT sum(length(json)) FROM chat WHERE room = ? AND chat_index <= ?", room, last_dropped);
  const auto erase = [&] { database_.run("DELETE FROM chat WHERE room = ? AND chat_index <= ?", room, last_dropped); };
  try {
    room == damaged_room_ ? database_.erase_damaged("chat", erase) : erase();
  } catch (const SqliteCorrupt&) {
    damaged_room_ = room;
    throw;
  }
  if (room == damaged_room_) damaged_room_ = 0;
  resize(room, held - std::min(freed, held));
}

void ChatHistory::resize(RoomSizes::Key room, std::size_t bytes) {
  database_.run("UPDATE rooms SET bytes = ? WHERE room = ?", bytes, room);
  sizes().resize(room, bytes);
}

void ChatHistory::settle(bool committed) {
  if (std::exchange(has_changed_, false) && !committed) sizes_.reset();
}

/// 0 if it has no message.
ChatIndex ChatHistory::oldest_of(RoomSizes::Key room) {
  return database_.number("SELECT min(chat_index) FROM chat WHERE room = ?", room);
}

ChatIndex ChatHistory::index_of(const Room& room, const MessageId& id) {
  return database_.number("SELECT chat_index FROM chat WHERE room = ? AND message_id = ?", room.key, id.text());
}

Result<HistoryPage> ChatHistory::read(const HistoryQuery& query) {
  const Room room = find(query.room);
  const ChatIndex oldest = oldest_of(room.key);
  const ChatIndex dropped = oldest == 0 ? room.last : oldest - 1;

  ChatIndex last = room.last;
  HistoryPage page;
  if (query.after || query.after_index) {
    page.after = query.after ? index_of(room, *query.after) : *query.after_index;
    if (query.after && page.after == 0) return message_gone("after", *query.after);
    if (page.after < dropped) return history_outrun();
    last = std::clamp(room.last, page.after, page.after + query.limit);
  } else {
    if (query.before) {
      last = index_of(room, *query.before);
      if (last-- == 0) return message_gone("before", *query.before);
    }
    page.after = last - std::min(query.limit, last - dropped);
  }

  auto rows = database_.query(
      "SELECT chat_index, message_id, json, checksum FROM chat"
      " WHERE room = ? AND chat_index > ? AND chat_index <= ? ORDER BY 1",
      room.key, page.after, last);
  page.last = last;
  for (std::size_t bytes = 0; bytes < history_slice_bytes && rows.next(); bytes += page.messages.back().json.size()) {
    const MessageId id = MessageId::parse(rows.bytes(1)).value_or(MessageId());
    const bool is_whole = rows.number(3) == chat_checksum(rows.number(0), rows.bytes(1), rows.bytes(2));
    if (!is_whole && damage_lines_.is_due(instant_now()))
      log::error("chat message {} in room {} is damaged in the store; a placeholder is served", id.text(), query.room);
    page.messages.push_back({rows.number(0), id, is_whole ? std::string(rows.bytes(2)) : damaged_chat_json(id)});
  }
  return page;
}

}  // namespace ramen
