#include "gateway/store/redis/chat.hpp"

#include "core/idempotency.hpp"
#include "core/store_errors.hpp"
#include "protocol/message_json.hpp"

namespace ramen {
namespace {

using redis::Reply;

/// More than any room will ever have.
constexpr ChatIndex base_leap = ChatIndex{1} << 40U;

constexpr std::size_t id_text_bytes = 36;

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

/// A key's lifetime is renewed only once a tenth of it has passed.
Duration RedisChat::lifetime() const {
  return context_.settings.redis_room_ttl * 10 / 9;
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
    context_.call("charge_post", context_.layout.key("poster", post.username), lifetime(), on_charged,
                  packing::pack(id_text_bytes + post.message.json.size(), packing::Head(head->text()).log.size,
                                post.chose_room && head->is_null(), most_bytes, most_rooms),
                  post.room);
  });
}

void RedisChat::append(const ChatPost& post, Done<ChatMessage> done) {
  Publication publication = post.publication;
  const std::string key = context_.layout.room(post.room);
  if (!publication.idempotency_key.empty()) publication.idempotency_key = chat_key_scope(post);
  auto command = context_.function("post", key, lifetime());
  command.add(packing::pack(context_.settings.limits.room_messages, idempotency_window), publication.idempotency_key,
              post.message.id.text() + post.message.json);
  auto on_reply = [this, publication, bytes = memory_.start_write(command.bytes()),
                   done = std::move(done)](const Result<Reply>& reply) mutable {
    memory_.finish_write(bytes, true);
    if (!reply) return done(reply.error());
    const ChatMessage message = read_message((*reply)[0].count(), (*reply)[1].text());
    if (message.index == 0) {
      // A repeat: the first attempt may not have got as far as the topic.
      const Time now = publication.message->published_at;
      MessageDraft draft = draft_of(*publication.message, now);
      draft.payload = {message.json};
      publication.message = make_message(draft, message.id, now);
    }
    store_.publish({std::move(publication)}, shared::LogPublisher::Origin::chat,
                   [message, done](const auto& published) { done(published ? Result(message) : published.error()); });
  };
  storage_.witness().count_write(key, redis::Safety::replica);
  context_.client.call(key, std::move(command), std::move(on_reply), redis::Safety::replica);
}

void RedisChat::history(const HistoryQuery& query, Done<HistoryPage> done) {
  const auto id = query.before ? query.before : query.after;
  const std::string_view side = query.before        ? "before"
                                : query.after       ? "after"
                                : query.after_index ? "index"
                                                    : "newest";
  const auto watched = watched_.find(query.room);
  const ChatIndex base = watched == watched_.end() ? 0 : watched->second->base;
  const ChatIndex after_index = query.after_index.value_or(0);
  if (after_index != 0 && after_index < base) return context_.refuse(std::move(done), history_outrun());
  auto on_reply = [id, side, base, done = std::move(done)](const Result<Reply>& reply) {
    if (!reply) return done(reply.error());
    if ((*reply)[0].integer() < 0) return done(id ? message_gone(side, *id) : history_outrun());
    HistoryPage page{base + (*reply)[0].count(), {}, base + (*reply)[1].count()};
    for (std::size_t i = 2; i < reply->size(); ++i)
      page.messages.push_back(read_message(page.reached() + 1, (*reply)[i].text()));
    done(std::move(page));
  };
  context_.call("history", context_.layout.room(query.room), {}, std::move(on_reply), query.limit, side,
                id ? id->text() : std::to_string(after_index % base_leap), history_slice_bytes);
}

void RedisChat::watch(const std::string& room, bool watched) {
  if (!watched) {
    watched_.erase(room);
    return storage_.channels().unsubscribe(channel_of(context_, room));
  }
  watched_[room] = std::make_shared<Watched>();
  storage_.channels().subscribe(channel_of(context_, room));
}

void RedisChat::on_message(const std::string& room, std::string_view text) {
  const auto space = text.find(' ');
  const auto index = parse_unsigned(text.substr(0, space));
  const auto found = watched_.find(room);
  if (!index || found == watched_.end()) return;
  Watched& watched = *found->second;
  const ChatMessage message = read_message(watched.base + *index, text.substr(space + 1));
  if (!watched.is_checked) {
    watched.held_back = *index;
    watched.held_back_id = message.id;
    return;
  }
  watched.note(*index, message.id);
  rooms_.on_chat(room, message);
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
