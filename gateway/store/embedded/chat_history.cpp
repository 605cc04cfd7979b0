#include "gateway/store/embedded/chat_history.hpp"

#include <algorithm>

#include "core/shares.hpp"
#include "core/store_errors.hpp"

namespace ramen {

ChatHistory::Sizes& ChatHistory::sizes() {
  if (sizes_) return *sizes_;
  Sizes& sizes = sizes_.emplace();
  for (auto rows = database_.query("SELECT bytes, room FROM rooms"); rows.next();) {
    sizes.rooms.emplace(rows.number(0), rows.number(1));
    sizes.bytes += rows.number(0);
  }
  return sizes;
}

ChatHistory::Room ChatHistory::find(const std::string& name) {
  auto rows = database_.query("SELECT room, last_index, bytes FROM rooms WHERE name = ?", name);
  return rows.next() ? Room{rows.number(0), rows.number(1), rows.number(2)} : Room();
}

Result<ChatIndex> ChatHistory::append(const ChatPost& post) {
  const std::string& json = post.message.json;
  // Under a limit that has been lowered, history only ceases to grow.
  const std::size_t most = std::max(limits_.history_bytes, sizes().bytes);
  if (json.size() > most) {
    return Error(Status::too_large, "history_full",
                 "the message is larger than all of history may be, {} bytes (--max-history-bytes)",
                 limits_.history_bytes);
  }
  Room room = find(post.room);
  if (room.key == 0) {
    if (auto refusal = open_room(post)) return *refusal;
    room = find(post.room);
    sizes().rooms.emplace(0, room.key);
  }
  const ChatIndex index = room.last + 1;
  if (index > limits_.room_messages) drop_until(room, index - limits_.room_messages);
  if (sizes().bytes + json.size() > most) {
    make_room_for(json.size(), most);
    room = find(post.room);
  }
  database_.run("INSERT INTO chat VALUES (?, ?, ?, ?)", room.key, index, post.message.id.text(), json);
  database_.run("UPDATE rooms SET last_index = ? WHERE room = ?", index, room.key);
  resize(room, room.bytes + json.size());
  return index;
}

/// The file does not say who opened a room, so after a restart it counts for the author of its oldest message.
std::optional<Error> ChatHistory::open_room(const ChatPost& post) {
  if (sizes().rooms.size() >= limits_.rooms) {
    return Error(Status::unavailable, "too_many_rooms", "the gateway has {} rooms, which is the most (--max-rooms)",
                 limits_.rooms);
  }
  if (post.chose_room && !rooms_opened_) {
    auto& opened = rooms_opened_.emplace();
    auto rows = database_.query(
        "SELECT json_extract(CAST((SELECT json FROM chat WHERE chat.room = rooms.room ORDER BY chat_index LIMIT 1)"
        " AS TEXT), '$.username') FROM rooms");
    while (rows.next()) ++opened[std::string(rows.bytes(0))];
  }
  if (rooms_opened_) {
    std::size_t& opened = (*rooms_opened_)[post.username];
    const std::size_t most = user_share_of(limits_.rooms, limits_.user_rooms);
    if (post.chose_room && opened >= most) {
      return Error(Status::forbidden, "too_many_rooms",
                   "this user has opened {} rooms, which is the most (--max-user-rooms, or a quarter of --max-rooms)",
                   most);
    }
    ++opened;
  }
  database_.run("INSERT INTO rooms VALUES (NULL, ?, 0, 0)", post.room);
  return std::nullopt;
}

void ChatHistory::make_room_for(std::size_t bytes, std::size_t most) {
  while (sizes().bytes + bytes > most) {
    const auto [largest, key] = *sizes().rooms.rbegin();
    Room room{key, 0, largest};
    const ChatIndex oldest = oldest_of(room);
    oldest == 0 ? resize(room, 0) : drop_until(room, oldest);
  }
}

void ChatHistory::drop_until(Room& room, ChatIndex last_dropped) {
  const auto freed =
      database_.number("SELECT sum(length(json)) FROM chat WHERE room = ? AND chat_index <= ?", room.key, last_dropped);
  database_.run("DELETE FROM chat WHERE room = ? AND chat_index <= ?", room.key, last_dropped);
  resize(room, room.bytes - std::min(freed, room.bytes));
}

void ChatHistory::resize(Room& room, std::size_t bytes) {
  database_.run("UPDATE rooms SET bytes = ? WHERE room = ?", bytes, room.key);
  Sizes& all = sizes();
  all.rooms.erase({room.bytes, room.key});
  all.rooms.emplace(bytes, room.key);
  all.bytes += bytes - std::exchange(room.bytes, bytes);
}

void ChatHistory::settle(bool committed) {
  if (committed) return;
  sizes_.reset();
  rooms_opened_.reset();
}

/// 0 if it has no message.
ChatIndex ChatHistory::oldest_of(const Room& room) {
  return database_.number("SELECT min(chat_index) FROM chat WHERE room = ?", room.key);
}

ChatIndex ChatHistory::index_of(const Room& room, const MessageId& id) {
  return database_.number("SELECT chat_index FROM chat WHERE room = ? AND message_id = ?", room.key, id.text());
}

Result<HistoryPage> ChatHistory::read(const HistoryQuery& query) {
  const Room room = find(query.room);
  const ChatIndex oldest = oldest_of(room);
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
      "SELECT chat_index, message_id, json FROM chat WHERE room = ? AND chat_index > ? AND chat_index <= ? ORDER BY 1",
      room.key, page.after, last);
  page.last = last;
  for (std::size_t bytes = 0; bytes < history_slice_bytes && rows.next(); bytes += page.messages.back().json.size()) {
    page.messages.push_back(
        {rows.number(0), MessageId::parse(rows.bytes(1)).value_or(MessageId()), std::string(rows.bytes(2))});
  }
  return page;
}

}  // namespace ramen
