#include "gateway/store/embedded/chat_history.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "core/checksum.hpp"
#include "core/store_errors.hpp"
#include "core/text.hpp"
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

void ChatHistory::compose_names(Sqlite& database) {
  std::map<std::string, std::string> renamed;
  for (auto rows = database.query("SELECT name FROM rooms"); rows.next();) {
    if (std::string name = composed(rows.bytes(0)); name != rows.bytes(0))
      renamed.emplace(rows.bytes(0), std::move(name));
  }
  for (const auto& [old_name, name] : renamed) {
    const auto from = database.number("SELECT room FROM rooms WHERE name = ?", old_name);
    const auto to = database.number("SELECT room FROM rooms WHERE name = ?", name);
    if (to == 0) {
      database.run("UPDATE rooms SET name = ? WHERE room = ?", name, from);
      continue;
    }
    database.run(
        "UPDATE chat SET room = ?1, chat_index = -merged.place FROM (SELECT rowid AS row, row_number() OVER"
        " (ORDER BY message_id) AS place FROM chat WHERE room IN (?1, ?2)) AS merged WHERE chat.rowid = merged.row",
        to, from);
    database.run("UPDATE chat SET chat_index = -chat_index WHERE room = ?", to);
    database.run(
        "UPDATE rooms SET last_index = (SELECT count(*) FROM chat WHERE room = ?1),"
        " bytes = (SELECT sum(bytes) FROM rooms WHERE room IN (?1, ?2)) WHERE room = ?1",
        to, from);
    database.run("DELETE FROM rooms WHERE room = ?", from);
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
  insert(*room, post.message, post.client_key);
  move_mark(post.username, room->key, index);
  return index;
}

/// As the room's next entry.
void ChatHistory::insert(const Room& room, const ChatMessage& entry, std::string_view client_key) {
  const ChatIndex index = room.last + 1;
  const std::string id = entry.id.text();
  database_.run("INSERT INTO chat VALUES (?, ?, ?, ?, ?, ?, nullif(?, x''))", room.key, index, id, entry.json,
                chat_checksum(index, id, entry.json), entry.is_post() ? 0U : 1U, client_key);
  database_.run("UPDATE rooms SET last_index = ? WHERE room = ?", index, room.key);
  resize(room.key, sizes().bytes_of(room.key) + entry.json.size());
}

/// A deletion pushes out no post: the next post makes room for both.
ChatHistory::Erased ChatHistory::erase(ChatDeletion& deletion) {
  const Room room = find(deletion.room);
  if (room.key == 0) return Erased::unknown;
  has_changed_ = true;
  if (deletion.is_of_room()) {
    erase_room(room.key);
    return Erased::now;
  }
  const auto post = find(deletion.room, deletion.remains.id);
  if (!post || !post->is_post()) return post ? Erased::before : Erased::unknown;
  const std::string& json = deletion.remains.json;
  const std::size_t held = sizes().bytes_of(room.key);
  database_.run("UPDATE chat SET json = ?, checksum = ?, is_gone = 1 WHERE room = ? AND chat_index = ?", json,
                chat_checksum(post->index, post->id.text(), json), room.key, post->index);
  resize(room.key, held - std::min(post->json.size(), held) + json.size());
  insert(room, deletion.entry);
  deletion.entry.index = room.last + 1;
  return Erased::now;
}

void ChatHistory::erase_room(RoomSizes::Key room) {
  drop_until(room, std::numeric_limits<std::int64_t>::max());
  sizes().remove(room);
  database_.run("DELETE FROM read_marks WHERE room = ?", room);
  database_.run("DELETE FROM rooms WHERE room = ?", room);
}

/// Gives where it then is.
ChatIndex ChatHistory::move_mark(const std::string& user, RoomSizes::Key room, ChatIndex index) {
  const ChatIndex old = database_.number("SELECT chat_index FROM read_marks WHERE user = ? AND room = ?", user, room);
  if (index > old)
    database_.run("INSERT INTO read_marks VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET chat_index = ?3", user, room,
                  index);
  return std::max(index, old);
}

Result<std::size_t> ChatHistory::mark_read(const ReadMark& mark) {
  const Room room = find(mark.room);
  const ChatIndex index = index_of(room, mark.id);
  if (index == 0) return message_gone("message_id", mark.id);
  return outline_of(room).posts_after(move_mark(mark.user, room.key, index));
}

void ChatHistory::erase_marks(const std::string& user) {
  database_.run("DELETE FROM read_marks WHERE user = ?", user);
}

RoomListing ChatHistory::list(RoomListing listing) {
  constexpr std::size_t rooms_in_a_step = 128;
  if (const std::string user = std::exchange(listing.user, {}); !user.empty()) {
    for (auto rows =
             database_.query("SELECT name, chat_index FROM read_marks JOIN rooms USING (room) WHERE user = ?", user);
         rows.next();)
      listing.marks[std::string(rows.bytes(0))] = rows.number(1);
  }
  for (std::size_t i = 0; i < rooms_in_a_step && !listing.marks.empty(); ++i) {
    const auto next = listing.marks.extract(listing.marks.begin());
    listing.rooms.push_back(summary_of(next.key(), next.mapped()));
  }
  return listing;
}

RoomSummary ChatHistory::summary_of(const std::string& name, ChatIndex mark) {
  const Room room = find(name);
  const RoomOutline outline = outline_of(room);
  const ChatIndex last = outline.last_post();
  auto rows =
      database_.query("SELECT message_id, length(json) FROM chat WHERE room = ? AND chat_index = ?", room.key, last);
  if (!rows.next()) return {name};
  return {name,
          outline.posts_after(mark),
          {last, MessageId::parse(rows.bytes(0)).value_or(MessageId()), {}},
          rows.number(1)};
}

RoomOutline ChatHistory::outline_of(const Room& room, bool finds_gone) {
  const ChatIndex oldest = oldest_of(room.key);
  RoomOutline outline{oldest == 0 ? room.last : oldest - 1, room.last, {}};
  if (!finds_gone) return outline;
  for (auto rows = database_.query(
           "SELECT chat_index FROM chat INDEXED BY chat_gone WHERE room = ? AND is_gone ORDER BY 1", room.key);
       rows.next();)
    outline.gone.push_back(rows.number(0));
  return outline;
}

std::optional<ChatMessage> ChatHistory::find(const std::string& room, const MessageId& id) {
  return entry_at(room, index_of(find(room), id));
}

std::optional<ChatMessage> ChatHistory::find_first(const ChatPost& repeat) {
  if (repeat.client_key.empty()) return std::nullopt;
  return entry_at(repeat.room, database_.number("SELECT chat_index FROM chat WHERE room = ? AND client_key = ?",
                                                find(repeat.room).key, repeat.client_key));
}

std::optional<ChatMessage> ChatHistory::entry_at(const std::string& room, ChatIndex index) {
  if (index == 0) return std::nullopt;
  Result<HistoryPage> page = read({room, 1, {}, {}, index - 1});
  if (!page || page->messages.empty()) return std::nullopt;
  return std::move(page->messages.front());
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
  const RoomOutline outline = outline_of(room, query.counts_posts);
  const ChatIndex dropped = outline.dropped;

  ChatIndex last = room.last;
  HistoryPage page;
  if (query.after || query.after_index) {
    page.after = query.after ? index_of(room, *query.after) : *query.after_index;
    if (query.after && page.after == 0) return message_gone("after", *query.after);
    if (page.after < dropped) return history_outrun();
    last = std::clamp(room.last, page.after, page.after + outline.span_after(page.after, query.limit));
  } else {
    if (query.before) {
      last = index_of(room, *query.before);
      if (last-- == 0) return message_gone("before", *query.before);
    }
    page.after = last - std::min(outline.span_until(last, query.limit), last - dropped);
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
