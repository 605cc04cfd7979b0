#pragma once

#include "core/busy_topics.hpp"
#include "gateway/access/throttle.hpp"
#include "gateway/node/health.hpp"
#include "gateway/node/history_reads.hpp"
#include "gateway/node/per_loop.hpp"
#include "gateway/node/presence.hpp"
#include "gateway/node/rooms.hpp"
#include "gateway/node/users.hpp"

namespace ramen {

/// Someone who may read and post in a room.
struct ChatUser {
  /// Throws a 400 for one who only reads. `action` is what needs the name.
  void require_name(std::string_view action) const {
    if (username.empty())
      throw Error(Status::invalid, "missing_user", "{} needs a name: give user= or the x-username header", action);
  }

  std::string room;
  std::string username;  ///< Empty for one who only reads.
  Admission admission;
};

/// One loop's part of the chat API: posting, deleting, read marks, and following a room.
class Chat {
 public:
  Chat(Loop& loop, Store& store, Users& users, Rooms& rooms, const Presence& presence, const Limits& limits,
       const Health& health, Throttles& throttles, BusyTopics& busy_topics, const PerLoop<Chat>& all)
      : loop_(loop),
        store_(store),
        users_(users),
        rooms_(rooms),
        presence_(presence),
        limits_(limits),
        health_(health),
        throttles_(throttles),
        busy_topics_(busy_topics),
        all_(all),
        history_(loop, store, limits) {}

  /// For a token that does not cover the room. Gives a 403 unless a grant does.
  void check_grant(const Principal& token, const std::string& room, Done<Nothing> done) {
    users_.check_grant(token, chat_topic(room), std::move(done));
  }

  /// Posts the body of a request. Throws `Error`, or gives it to `done`.
  void post(const ChatUser& user, std::string body, Done<ChatMessage> done);

  // Each of these throws `Error`, or gives it to `done`.

  /// Only its author or a backend may.
  void delete_post(const ChatUser& user, const MessageId& id, Done<bool> done);

  /// Gives whether there was such a room.
  void delete_room(const std::string& room, Done<bool> done);

  /// Gives how many posts are still unread.
  void mark_read(const ChatUser& user, const MessageId& id, Done<std::size_t> done);

  void tell_typing(const ChatUser& user) { store_.tell_room({user.room, RoomEvent::Kind::typing, user.username}); }

  /// Throws a 429.
  void check_frame_rate(const ChatUser& user) const { throttles_.frame.check(user.admission, user.username); }

  /// Throws `Error` if the user may not open a socket now.
  void check_may_join(const ChatUser& user) const;

  void join(const std::string& room, Rooms::Member& member, bool hears_events);
  void leave(const std::string& room, Rooms::Member& member);
  std::string frame_of(const ChatMessage& message) const { return rooms_.frame_of(message); }

  HistoryReads& history() { return history_; }
  const Presence& presence() const { return presence_; }

 private:
  void find_post(const std::string& room, const MessageId& id, Done<ChatMessage> done);

  Loop& loop_;
  Store& store_;
  Users& users_;
  Rooms& rooms_;
  const Presence& presence_;
  const Limits& limits_;
  const Health& health_;
  Throttles& throttles_;
  BusyTopics& busy_topics_;
  const PerLoop<Chat>& all_;
  HistoryReads history_;
};

}  // namespace ramen
