#pragma once

#include "core/chat.hpp"
#include "gateway/base/join.hpp"
#include "gateway/store/redis/context.hpp"

namespace ramen {

inline std::string marks_key(const RedisContext& context, std::string_view user) {
  return context.layout.key("marks", user);
}

/// The call that moves a user's mark in the room that was `born` then.
redis::Command mark_command(const RedisContext& context, std::string_view user, std::string_view room, Position born,
                            ChatIndex index);

/// A room's field `gone`.
std::vector<ChatIndex> gone_in(std::string_view packed);

/// How far each user has read in each room. A mark is of one life of a room, so deleting that need not find its marks.
class RedisReadMarks {
 public:
  explicit RedisReadMarks(RedisContext& context) : context_(context) {}

  /// Gives where it then is.
  void move(const std::string& user, const std::string& room, Position born, ChatIndex index, Done<ChatIndex> done);

  // As `Store`'s.
  void mark_read(const ReadMark& mark, Done<std::size_t> done);
  void list_rooms(const RoomsQuery& query, Done<std::vector<RoomSummary>> done);

  void erase(const std::string& user, Done<Nothing> done);

 private:
  struct Listed {
    std::optional<Position> born;  ///< None if it has no mark.
    ChatIndex mark = 0;
    bool is_granted = false;
  };

  void add_room(const std::string& user, const std::string& room, Listed listed, std::vector<RoomSummary>& rooms,
                const Join& join);

  RedisContext& context_;
};

}  // namespace ramen
