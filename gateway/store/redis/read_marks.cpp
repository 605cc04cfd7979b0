#include "gateway/store/redis/read_marks.hpp"

#include <map>

#include "core/store_errors.hpp"
#include "gateway/store/redis/packing.hpp"
#include "gateway/store/redis/storage.hpp"

namespace ramen {
namespace {

/// Of a reply that starts with a room's `head` and `gone`.
RoomOutline outline_in(redis::Reply fields) {
  const packing::Head head(fields[0].text());
  return {head.dropped, head.log.last, gone_in(fields[1].text())};
}

}  // namespace

redis::Command mark_command(const RedisContext& context, std::string_view user, std::string_view room, Position born,
                            ChatIndex index) {
  return std::move(context.function("move_mark", marks_key(context, user), format_lifetime(context.settings))
                       .add(room, packing::pack(born, index)));
}

std::vector<ChatIndex> gone_in(std::string_view packed) {
  std::vector<ChatIndex> gone;
  while (packed.size() >= sizeof(double)) gone.push_back(packing::take_number(packed));
  std::ranges::sort(gone);
  return gone;
}

void RedisReadMarks::move(const std::string& user, const std::string& room, Position born, ChatIndex index,
                          Done<ChatIndex> done) {
  context_.client.call(marks_key(context_, user), mark_command(context_, user, room, born, index),
                       reading(std::move(done), [](redis::Reply mark) { return mark.count(); }),
                       redis::Safety::replica_if_able);
}

void RedisReadMarks::mark_read(const ReadMark& mark, Done<std::size_t> done) {
  const std::string key = context_.layout.room(mark.room);
  const auto on_room = [this, mark, done = std::move(done)](const Result<redis::Reply>& fields) {
    if (!fields) return done(fields.error());
    const auto index = parse_unsigned((*fields)[2].text());
    if (!index) return done(message_gone("message_id", mark.id));
    move(mark.user, mark.room, packing::Head((*fields)[0].text()).log.born, *index,
         [outline = outline_in(*fields), done](const Result<ChatIndex>& moved) {
           done(moved ? Result(outline.posts_after(*moved)) : moved.error());
         });
  };
  context_.client.call(key, redis::Command("HMGET", key, "head", "gone", "i" + mark.id.text()), on_room);
}

void RedisReadMarks::list_rooms(const RoomsQuery& query, Done<std::vector<RoomSummary>> done) {
  const std::string key = marks_key(context_, query.user);
  const auto on_marks = [this, query, done = std::move(done)](const Result<redis::Reply>& marks) {
    if (!marks) return done(marks.error());
    std::map<std::string, Listed> all;
    for (std::size_t i = 0; i < marks->size(); i += 2) {
      std::string_view packed = (*marks)[i + 1].text();
      all[std::string((*marks)[i].text())] = {packing::take_number(packed), packing::take_number(packed)};
    }
    for (const auto& room : query.granted) all[room].is_granted = true;
    const auto rooms = std::make_shared<std::vector<RoomSummary>>();
    const Join join([rooms, done](const std::optional<Error>& error) {
      done(error ? Result<std::vector<RoomSummary>>(*error) : std::move(*rooms));
    });
    for (const auto& [room, listed] : all) add_room(query.user, room, listed, *rooms, join);
    join.finish();
  };
  context_.client.call(key, redis::Command("HGETALL", key), on_marks);
}

/// It also removes a mark whose room has gone.
void RedisReadMarks::add_room(const std::string& user, const std::string& room, Listed listed,
                              std::vector<RoomSummary>& rooms, const Join& join) {
  const std::string key = context_.layout.room(room);
  const auto on_room = [this, key, user, room, listed, &rooms, join](const Result<redis::Reply>& fields) {
    if (!fields) return join.finish(fields);
    const shared::LogHead head = packing::Head((*fields)[0].text()).log;
    const bool has_mark = head.last > 0 && listed.born == head.born;
    if (const std::string marks = marks_key(context_, user); listed.born && !has_mark)
      context_.client.call(marks, redis::Command("HDEL", marks, room), {});
    if (!has_mark && !listed.is_granted) return join.finish();
    const RoomOutline outline = outline_in(*fields);
    const std::size_t place = rooms.size();
    rooms.push_back({room, outline.posts_after(has_mark ? listed.mark : 0)});
    const auto on_last = [&rooms, place, index = outline.last_post(), join](const Result<redis::Reply>& last) {
      if (const auto id = last ? MessageId::parse((*last)[0].text()) : std::nullopt) {
        rooms[place].last = {index, *id, {}};
        rooms[place].last_bytes = (*last)[1].count();
      }
      join.finish(last);
    };
    context_.call("peek", key, {}, on_last, outline.last_post());
  };
  join.add();
  context_.client.call(key, redis::Command("HMGET", key, "head", "gone"), on_room);
}

void RedisReadMarks::erase(const std::string& user, Done<Nothing> done) {
  const std::string key = marks_key(context_, user);
  context_.client.call(key, redis::Command("UNLINK", key),
                       reading(std::move(done), [](redis::Reply) { return Nothing(); }), redis::Safety::replica);
}

}  // namespace ramen
