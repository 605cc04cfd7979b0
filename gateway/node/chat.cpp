#include "gateway/node/chat.hpp"

#include "gateway/base/random.hpp"
#include "protocol/chat_deletion.hpp"

namespace ramen {

namespace {

Error unknown_post(const MessageId& id) {
  return {Status::not_found, "unknown_message", "the room does not have the message {}, or no longer has it",
          id.text()};
}

}  // namespace

void Chat::post(const ChatUser& user, std::string body, Done<ChatMessage> done) {
  user.require_name("posting");
  health_.check_accepting();
  throttles_.chat.check(user.admission, user.username);
  const Principal& principal = user.admission.principal;
  const bool is_clients = principal.role == Principal::Role::client;
  const bool chose_room = is_clients && principal.topics && principal.topics->covers(rooms_topic);
  // One loop makes a room's ids and times, so that they rise in the room's order.
  auto store = [room = user.room, author = ChatAuthor{user.username, principal.display_name}, body = std::move(body),
                is_clients, chose_room](Chat& owner, Done<ChatMessage> posted) {
    const Time now = time_now();
    const MessageId id = message_ids().next(now);
    ChatPost post = parse_chat_post(body, room, author, owner.limits_, id, now);
    post.is_clients = is_clients;
    post.chose_room = chose_room;
    owner.store_.post(std::move(post), [&owner, room, id, posted = std::move(posted)](Result<ChatMessage> stored) {
      if (stored && stored->id == id) owner.busy_topics_.count({chat_topic(room), 1, stored->json.size()}, time_now());
      posted(std::move(stored));
    });
  };
  all_.ask<ChatMessage>(loop_, user.room, std::move(store), std::move(done));
}

/// It may be what is left of one.
void Chat::find_post(const std::string& room, const MessageId& id, Done<ChatMessage> done) {
  const auto on_post = [id, done = std::move(done)](const Result<HistoryPage>& page) {
    if (!page && page.error().status != Status::gone) return done(page.error());
    if (page && !page->messages.empty() && page->messages.front().id == id && !page->messages.front().is_deletion())
      return done(page->messages.front());
    done(unknown_post(id));
  };
  store_.history({room, 0, {}, id, {}}, [this, room, on_post](const Result<HistoryPage>& place) {
    place ? store_.history({room, 1, {}, {}, place->after - 1}, on_post) : on_post(place);
  });
}

void Chat::delete_post(const ChatUser& user, const MessageId& id, Done<bool> done) {
  health_.check_accepting();
  throttles_.chat.check(user.admission, user.username);
  const bool is_backend = user.admission.principal.role == Principal::Role::backend || user.username.empty();
  find_post(user.room, id, [this, user, is_backend, done = std::move(done)](const Result<ChatMessage>& post) {
    if (!post) return done(post.error());
    if (!is_backend && author_of(*post) != user.username)
      return done(Error(Status::forbidden, "not_author", "only its author or a backend may delete a message"));
    const Time now = time_now();
    store_.delete_chat(deletion_of(user.room, *post, message_ids().next(now), now),
                       [id = post->id, done](const Result<bool>& was_there) {
                         done(was_there && !*was_there ? unknown_post(id) : was_there);
                       });
  });
}

void Chat::delete_room(const std::string& room, Done<bool> done) {
  health_.check_accepting();
  const Time now = time_now();
  store_.delete_chat(deletion_of(room, message_ids().next(now), now), std::move(done));
}

void Chat::mark_read(const ChatUser& user, const MessageId& id, Done<std::size_t> done) {
  user.require_name("a read mark");
  check_frame_rate(user);
  store_.mark_read({user.room, user.username, id}, std::move(done));
}

void Chat::check_may_join(const ChatUser& user) const {
  health_.check_accepting();
  throttles_.connect.check(user.admission, user.username);
}

void Chat::join(const std::string& room, Rooms::Member& member, bool hears_events) {
  if (rooms_.join(room, member, hears_events)) store_.watch_room(room, true);
}

void Chat::leave(const std::string& room, Rooms::Member& member) {
  if (rooms_.leave(room, member)) store_.watch_room(room, false);
}

}  // namespace ramen
