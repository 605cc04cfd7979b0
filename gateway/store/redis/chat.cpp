#include "gateway/store/redis/chat.hpp"

#include "core/idempotency.hpp"
#include "core/notes.hpp"
#include "core/store_errors.hpp"
#include "protocol/chat_json.hpp"
#include "protocol/message_json.hpp"

namespace ramen {
namespace {

using redis::Reply;

/// More than any room will ever have.
constexpr ChatIndex base_leap = ChatIndex{1} << 40U;

constexpr std::size_t id_text_bytes = 36;

/// On a room's channel, in place of an index. The event's kind follows as a byte, and then its user.
constexpr char room_event_mark = '!';

/// What a user has posted is forgotten this long after the first post, at the latest.
constexpr Duration longest_charge = std::chrono::days(33);

/// Of a text that starts with one.
MessageId id_in(std::string_view text) {
  return MessageId::parse(text.substr(0, id_text_bytes)).value_or(MessageId());
}

ChatMessage read_message(ChatIndex index, std::string_view stored) {
  return {index, id_in(stored), std::string(stored.substr(std::min(stored.size(), id_text_bytes)))};
}

std::string channel_of(const RedisContext& context, std::string_view room) {
  return context.layout.room(room) + context.layout.channel_suffix();
}

}  // namespace

RedisChat::RedisChat(RedisContext& context, RedisMemory& memory, RedisStorage& storage, shared::SharedStore& store,
                     RoomListener& rooms)
    : context_(context), memory_(memory), storage_(storage), store_(store), rooms_(rooms) {
  const auto on_subscribed = [this](std::string_view name) {
    const std::string room(shared::subject_of(name));
    watched_.at(room)->is_checked = false;
    poll(room);
  };
  storage.set_room_listener(
      {[this](auto name, auto text) { on_message(std::string(shared::subject_of(name)), text); }, on_subscribed});
}

void RedisChat::post(ChatPost post, Done<ChatMessage> done) {
  const Message& message = *post.publication.message;
  if (auto full = memory_.refusal_of(message.priority, message.footprint(), true))
    return context_.refuse(std::move(done), *full);
  if (!post.is_clients) return append(post, std::move(done));
  charge(post, [this, post, done = std::move(done)](const Result<Nothing>& charged) {
    charged ? append(post, done) : done(charged.error());
  });
}

/// Counts a post towards its user's shares of history and of rooms.
void RedisChat::charge(const ChatPost& post, const Done<Nothing>& done) {
  const Limits& limits = context_.settings.limits;
  const std::size_t most_bytes = user_share_of(
      std::min(memory_.all_bytes() > 0 ? memory_.all_bytes() : limits.history_bytes, limits.history_bytes));
  const std::size_t most_rooms = user_share_of(limits.rooms, limits.user_rooms);
  const auto on_charged = [most_bytes, most_rooms, done](const Result<Reply>& passed) {
    if (!passed || passed->text().empty()) return done(passed ? Result<Nothing>(Nothing()) : passed.error());
    if (passed->text() == "rooms") return done(too_many_user_rooms(most_rooms));
    done(Error(Status::too_many, "user_store_full",
               "this user's posts take {} bytes, an eighth of Redis's maxmemory or of --max-history-bytes",
               most_bytes));
  };
  const std::string key = context_.layout.room(post.room);
  context_.client.call(key, redis::Command("HGET", key, "head"), [=, this](const Result<Reply>& head) {
    if (!head) return done(head.error());
    context_.call("charge_post", context_.layout.key("poster", post.username), std::min(lifetime(), longest_charge),
                  on_charged,
                  packing::pack(id_text_bytes + post.message.json.size(), packing::Head(head->text()).log.size,
                                post.chose_room && packing::Head(head->text()).log.last == 0, most_bytes, most_rooms),
                  post.room);
  });
}

void RedisChat::append(const ChatPost& post, Done<ChatMessage> done) {
  const std::string key = context_.layout.room(post.room);
  auto command = context_.function("post", key, lifetime());
  command.add(packing::pack(context_.settings.limits.room_messages, idempotency_window),
              post.publication.idempotency_key.empty() ? "" : chat_key_scope(post),
              post.message.id.text() + post.message.json, post.chose_room ? post.username : "", post.client_key);
  auto on_reply = [this, post, bytes = memory_.start_write(command.bytes()),
                   done = std::move(done)](const Result<Reply>& reply) {
    memory_.finish_write(bytes, true);
    if (!reply) return done(reply.error());
    if ((*reply)[0].integer() < 0) return store_.context().after({}, [this, post, done] { append(post, done); });
    ChatMessage message = read_message((*reply)[0].count(), (*reply)[1].text());
    if (message.json.empty()) message = with_id(post.message, message.id);
    if (message.index == 0) return done(std::move(message));
    const Position born = (*reply)[2].count();
    const Join join = shared::join_for([this, room = post.room, born, message, done](const Result<Nothing>& published) {
      if (message.is_post()) withdraw_if_deleted(room, born, message);
      done(published ? Result(message) : published.error());
    });
    // The post stands whatever becomes of its mark.
    join.add();
    marks_.move(post.username, post.room, born, message.index, [join](const auto&) { join.finish(); });
    if (message.is_post()) publish(post, message, (*reply)[3].count() == 1, join);
    join.finish();
  };
  storage_.witness().count_write(key, redis::Safety::replica);
  context_.client.call(key, std::move(command), std::move(on_reply), redis::Safety::replica);
}

/// A repeat does so too, since the first attempt may not have got as far as the topic; but only while the topic would
/// know it for a repeat.
void RedisChat::publish(const ChatPost& post, const ChatMessage& message, bool is_repeat, const Join& join) {
  Publication publication = post.publication;
  if (!publication.idempotency_key.empty()) publication.idempotency_key = chat_key_scope(post);
  if (is_repeat) {
    const Time now = publication.message->published_at;
    if (message.id.time().value_or(now) + idempotency_window <= now) return;
    MessageDraft draft = draft_of(*publication.message, now);
    draft.payload = {message.json};
    publication.message = make_message(draft, message.id, now);
  }
  store_.publish({std::move(publication)}, shared::LogPublisher::Origin::chat, join.step());
}

/// A deletion that came while the post was on its way to the topic has missed it there.
void RedisChat::withdraw_if_deleted(const std::string& room, Position born, const ChatMessage& post) {
  const std::string key = context_.layout.room(room);
  const auto on_reply = [this, room, born, id = post.id](const Result<Reply>& fields) {
    if (!fields) return;
    const shared::LogHead head = packing::Head((*fields)[0].text()).log;
    if (head.last > 0 && head.born == born && read_message(0, (*fields)[1].text()).is_post()) return;
    store_.publish({{make_note(MessageKind::withdrawal, id, chat_topic(room), 0, time_now()), {}, {}}},
                   shared::LogPublisher::Origin::note, [](const auto&) {});
  };
  context_.client.call(key, redis::Command("HMGET", key, "head", fmt::format("m{}", post.index)), on_reply);
}

/// A deleted room stays closed until its devices have been told, so that neither the note nor the news meets a later
/// post.
void RedisChat::erase(const ChatDeletion& deletion, Done<bool> done) {
  const std::string key = context_.layout.room(deletion.room);
  const auto& [room, remains, entry, note, news] = deletion;
  auto command = deletion.is_of_room() ? context_.function("delete_room", key, idempotency_window)
                                       : context_.function("delete_post", key, lifetime());
  if (!deletion.is_of_room()) command.add(remains.id.text() + remains.json, entry.id.text() + entry.json);
  auto on_reply = [this, key, deletion, done = std::move(done)](const Result<Reply>& reply) {
    if (!reply) return done(reply.error());
    if (!deletion.is_of_room()) return publish(deletion, reply->count() == 1, done);
    if (const auto opener = (*reply)[1].text(); !opener.empty())
      context_.call("refund_room", context_.layout.key("poster", opener), {}, {}, deletion.room);
    publish(deletion, (*reply)[0].count() == 1, [this, key, done](const Result<bool>& was_there) {
      if (!was_there || !*was_there) return done(was_there);
      context_.call("reopen_room", key, {}, [done](const auto&) { done(true); });
    });
  };
  storage_.witness().count_write(key, redis::Safety::replica);
  context_.client.call(key, std::move(command), std::move(on_reply), redis::Safety::replica);
}

/// Each repeat publishes the note again, which finishes the job if an earlier attempt did not.
void RedisChat::publish(const ChatDeletion& deletion, bool was_there, const Done<bool>& done) {
  using Origin = shared::LogPublisher::Origin;
  Publication news = deletion.news;
  if (!deletion.is_of_room()) news.idempotency_key = deletion.entry.id.text();
  store_.publish({deletion.note}, Origin::note, [this, news, was_there, done](const auto& noted) {
    if (!noted || !was_there) return done(noted ? Result(false) : noted.error());
    store_.publish({news}, Origin::event, [done](const auto& told) { done(told ? Result(true) : told.error()); });
  });
}

void RedisChat::tell(const RoomEvent& event) {
  const std::string channel = channel_of(context_, event.room);
  const std::string text = std::string{room_event_mark, static_cast<char>(event.kind)} + event.user;
  context_.client.call(channel, redis::Command("SPUBLISH", channel, text), {});
}

/// A page that has entries which are no posts is read again, with as many more.
void RedisChat::history(const HistoryQuery& query, Done<HistoryPage> done) {
  const auto id = query.before ? query.before : query.after;
  const std::string_view side = query.before        ? "before"
                                : query.after       ? "after"
                                : query.after_index ? "index"
                                                    : "newest";
  const auto watched = watched_.find(query.room);
  if (query.awaits_news && watched != watched_.end() && !watched->second->is_checked)
    return void(watched->second->waiting.emplace_back(query, std::move(done)));
  const ChatIndex base = watched == watched_.end() ? 0 : watched->second->base;
  const ChatIndex after_index = query.after_index.value_or(0);
  // It is from before the room went back in time, or was deleted.
  if (query.follows && after_index != 0 && after_index < base)
    return context_.refuse(std::move(done), history_outrun());
  auto on_reply = [this, query, id, side, base, done = std::move(done)](const Result<Reply>& reply) {
    if (!reply) return done(reply.error());
    if ((*reply)[0].integer() < 0) return done(id ? message_gone(side, *id) : history_outrun());
    const ChatIndex after = (*reply)[0].count();
    const ChatIndex last = (*reply)[1].count();
    const RoomOutline outline{0, last, gone_in((*reply)[2].text())};
    HistoryQuery wider = query;
    wider.counts_posts = false;
    wider.limit = query.after || query.after_index ? outline.span_after(after, query.limit)
                                                   : outline.span_until(last, query.limit);
    if (wider.limit > query.limit) return history(wider, done);
    HistoryPage page{base + after, {}, base + last};
    for (std::size_t i = 3; i < reply->size(); ++i)
      page.messages.push_back(read_message(page.reached() + 1, (*reply)[i].text()));
    query.is_for_member ? hand_to_member(query.room, std::move(page), done) : done(std::move(page));
  };
  context_.call("history", context_.layout.room(query.room), {}, std::move(on_reply), query.limit, side,
                id ? id->text() : std::to_string(after_index % base_leap), history_slice_bytes,
                query.counts_posts ? "1" : "0");
}

/// A member must not get a post that follows its revocation, whose notice comes by another connection than the page.
/// So the page is held until that one has brought its last message too, or else has been flushed. The flush alone would
/// do, but in a busy room more is always posted meanwhile, and the member would never catch up.
void RedisChat::hand_to_member(const std::string& room, HistoryPage page, Done<HistoryPage> done) {
  const auto watched = watched_.find(room);
  if (page.messages.empty() || watched == watched_.end() || !storage_.is_one_stream()) return done(std::move(page));
  const MessageId last = page.messages.back().id;
  // Indexes start again when a room is deleted, which may not have been heard yet.
  if (page.reached() <= watched->second->heard && last <= watched->second->heard_id) return done(std::move(page));
  const std::pair key{last, ++pages_held_};
  held_pages_[key] = [page = std::move(page), done = std::move(done)]() mutable { done(std::move(page)); };
  storage_.flush_notices([this, key] {
    if (const auto held = held_pages_.extract(key)) held.mapped()();
  });
}

void RedisChat::release_pages(MessageId last) {
  for (auto held = held_pages_.lower_bound({last, 0}); held != held_pages_.end() && held->first.first == last;
       held = held_pages_.lower_bound({last, 0}))
    held_pages_.extract(held).mapped()();
}

void RedisChat::watch(const std::string& room, bool watched) {
  if (!watched) {
    const auto ended = watched_.extract(room);
    for (auto& [query, done] : ended.mapped()->waiting) context_.refuse(std::move(done), history_outrun());
    return storage_.channels().unsubscribe(channel_of(context_, room));
  }
  watched_[room] = std::make_shared<Watched>();
  storage_.channels().subscribe(channel_of(context_, room));
}

void RedisChat::on_message(const std::string& room, std::string_view text) {
  if (text.size() >= 2 && text.starts_with(room_event_mark))
    return rooms_.on_room_event({room, static_cast<RoomEvent::Kind>(text[1]), std::string(text.substr(2))});
  const auto space = text.find(' ');
  const auto index = parse_unsigned(text.substr(0, space));
  const auto found = watched_.find(room);
  if (!index || found == watched_.end()) return;
  Watched& watched = *found->second;
  if (*index == 0) return on_cleared(room, watched);
  const ChatMessage message = read_message(watched.base + *index, text.substr(space + 1));
  if (!watched.is_checked) {
    watched.held_back = *index;
    watched.held_back_id = message.id;
    return;
  }
  watched.note(*index, message.id);
  watched.heard = message.index;
  watched.heard_id = message.id;
  rooms_.on_chat(room, message);
  release_pages(message.id);
}

/// Its indexes start again, and those that members have must not.
void RedisChat::on_cleared(const std::string& room, Watched& watched) {
  watched = {watched.base + base_leap, 0, {}, watched.is_checked, 0, {}, std::move(watched.waiting)};
  rooms_.on_room_cleared(room, watched.base);
  if (!watched.is_checked) poll(room);
}

void RedisChat::poll(const std::string& room) {
  const auto& watched = watched_.at(room);
  auto on_reply = [this, room, weak = std::weak_ptr(watched), base = watched->base](const Result<Reply>& reply) {
    const auto state = weak.lock();
    if (!reply) next_poll_ = std::min(next_poll_, instant_now() + std::chrono::milliseconds(500));
    if (!reply || !state || state->base != base) return;
    const bool goes_on = (*reply)[0].integer() == 1;
    const ChatIndex last = (*reply)[1].count();
    if (!goes_on) {
      state->base += base_leap;
      state->newest = 0;
    }
    state->note(last, id_in((*reply)[2].text()));
    state->note(state->held_back, state->held_back_id);
    state->is_checked = true;
    rooms_.on_room_reached(room, state->base + std::max(last, std::exchange(state->held_back, 0)));
    for (auto& [query, done] : std::exchange(state->waiting, {})) history(query, std::move(done));
  };
  context_.call("watch_room", context_.layout.room(room), lifetime(), std::move(on_reply), watched->newest,
                watched->newest_id.text());
}

void RedisChat::tick(Instant now) {
  if (now < next_poll_) return;
  next_poll_ = now + std::chrono::seconds(5);
  for (const auto& [room, watched] : watched_) poll(room);
}

}  // namespace ramen
