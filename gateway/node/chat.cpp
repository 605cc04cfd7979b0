#include "gateway/node/chat.hpp"

#include "gateway/base/random.hpp"

namespace ramen {

void Chat::post(const ChatUser& user, std::string body, Done<ChatMessage> done) {
  if (user.username.empty())
    throw Error(Status::invalid, "missing_user", "posting needs a name: give user= or the x-username header");
  health_.check_accepting();
  throttles_.chat.check(user.admission, user.username);
  const Principal& principal = user.admission.principal;
  const bool is_clients = principal.role == Principal::Role::client;
  const bool chose_room = is_clients && principal.topics && principal.topics->covers(rooms_topic);
  // One loop makes a room's ids and times, so that they rise in the room's order.
  auto store = [room = user.room, author = ChatAuthor{user.username, principal.display_name}, body = std::move(body),
                is_clients, chose_room](Chat& owner, Done<ChatMessage> posted) {
    const Time now = time_now();
    ChatPost post = parse_chat_post(body, room, author, owner.limits_, message_ids().next(now), now);
    post.is_clients = is_clients;
    post.chose_room = chose_room;
    owner.store_.post(std::move(post), std::move(posted));
  };
  all_.ask<ChatMessage>(loop_, user.room, std::move(store), std::move(done));
}

void Chat::check_grant(const Principal& token, const std::string& room, Done<Nothing> done) {
  const std::string topic = chat_topic(room);
  users_.is_granted(
      token.user, topic,
      [topic, topics = token.topics.value_or(TopicSet()), done = std::move(done)](const Result<bool>& is_granted) {
        if (!is_granted) return done(is_granted.error());
        done(*is_granted ? Result(Nothing()) : topic_forbidden(topic, topics));
      });
}

void Chat::check_may_join(const ChatUser& user) const {
  health_.check_accepting();
  throttles_.connect.check(user.admission, user.username);
}

void Chat::join(const std::string& room, Rooms::Member& member) {
  if (rooms_.join(room, member)) store_.watch_room(room, true);
}

void Chat::leave(const std::string& room, Rooms::Member& member) {
  if (rooms_.leave(room, member)) store_.watch_room(room, false);
}

}  // namespace ramen
