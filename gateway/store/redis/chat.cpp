#include "gateway/store/redis/chat.hpp"

#include "core/idempotency.hpp"
#include "core/store_errors.hpp"
#include "gateway/store/redis/values.hpp"
#include "protocol/message_json.hpp"

namespace ramen {
namespace {

using redis::Reply;

/// More than any room will ever have.
constexpr ChatIndex base_leap = ChatIndex{1} << 40U;

ChatMessage read_message(ChatIndex index, std::string_view stored) {
  const auto json = stored.substr(std::min(stored.size(), redis_values::id_bytes));
  return {index, redis_values::id_in(stored), std::string(json)};
}

std::string channel_of(const RedisContext& context, std::string_view room) {
  return context.layout.room_channel(room, context.client.server().database);
}

}  // namespace

void RedisChat::post(ChatPost post, Done<ChatMessage> done) {
  Publication publication = post.publication;
  const std::size_t bytes = publication.message->footprint();
  if (auto full = context_.memory.refusal_of(publication.message->priority, bytes, true))
    return context_.refuse(std::move(done), *full);
  const auto reserved = std::make_shared<Charge>(context_.memory.reserve(bytes));
  const std::string key = context_.layout.room(post.room);
  if (!publication.idempotency_key.empty()) publication.idempotency_key = chat_key_scope(post);
  auto command = context_.layout.function("post", key);
  command.add(publication.idempotency_key, post.message.id.text() + post.message.json, channel_of(context_, post.room));

  auto on_reply = [this, publication, reserved, done = std::move(done)](const Result<Reply>& reply) mutable {
    context_.memory.settle(std::move(*reserved));
    if (!reply) return done(reply.error());
    const ChatMessage message = read_message((*reply)[0].count(), (*reply)[1].text());
    if (message.index == 0) {
      // A repeat: the first attempt may not have got as far as the topic.
      const Time now = publication.message->published_at;
      MessageDraft draft = draft_of(*publication.message, now);
      draft.payload = {message.json};
      publication.message = make_message(draft, message.id, now);
    }
    publisher_.publish({std::move(publication)}, RedisPublisher::Origin::chat, [message, done](const auto& published) {
      done(published ? Result(message) : published.error());
    });
  };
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
  context_.call("history", context_.layout.room(query.room), std::move(on_reply), query.limit, side,
                id ? id->text() : std::to_string(after_index % base_leap), history_slice_bytes);
}

void RedisChat::watch(const std::string& room, bool watched) {
  if (!watched) {
    watched_.erase(room);
    return context_.channels.unsubscribe(channel_of(context_, room));
  }
  watched_[room] = std::make_shared<Watched>();
  const auto on_subscribed = [this, room] {
    watched_.at(room)->is_checked = false;
    poll(room);
  };
  context_.channels.subscribe(channel_of(context_, room),
                              {[this, room](std::string_view text) { on_message(room, text); }, on_subscribed});
}

void RedisChat::on_message(const std::string& room, std::string_view text) {
  const auto space = text.find(' ');
  const auto index = parse_unsigned(text.substr(0, space));
  if (!index) return;
  Watched& watched = *watched_.at(room);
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
    state->note(last, redis_values::id_in((*reply)[2].text()));
    state->note(state->held_back, state->held_back_id);
    state->is_checked = true;
    rooms_.on_room_reached(room, state->base + std::max(last, std::exchange(state->held_back, 0)));
  };
  context_.call("watch_room", context_.layout.room(room), std::move(on_reply), watched->newest,
                watched->newest_id.text());
}

void RedisChat::tick(Instant now) {
  if (now < next_poll_) return;
  next_poll_ = now + std::chrono::seconds(5);
  for (const auto& [room, watched] : watched_) poll(room);
}

}  // namespace ramen
