#include "protocol/chat_json.hpp"

#include <fmt/chrono.h>

#include "core/notes.hpp"
#include "core/text.hpp"
#include "protocol/fields.hpp"
#include "protocol/json_text.hpp"
#include "protocol/json_writer.hpp"
#include "protocol/message_json.hpp"
#include "protocol/ws_frames.hpp"

namespace ramen {
namespace {

/// `created_at` comes last and has a fixed width, so the Android frame finds it without parsing.
constexpr std::size_t created_at_bytes = std::string_view(R"("2026-01-02 15:04:05")").size();

std::string client_key(std::string_view username, std::string_view client_id) {
  return client_id.empty() ? "" : joined_key({username, client_id});
}

std::string inner_object(MessageId id, const ChatAuthor& author, std::string_view client_id, std::string_view content,
                         Time now) {
  const std::time_t seconds = std::chrono::floor<std::chrono::seconds>(now).time_since_epoch().count();
  OrderedJson object{{"message_id", id.text()}, {"username", author.username}};
  add_unless_empty(object, "display_name", author.display_name);
  add_unless_empty(object, "client_id", client_id);
  object["content"] = content;
  object["created_at"] = fmt::format("{:%F %T}", fmt::gmtime(seconds));
  return json_text(object);
}

}  // namespace

Publication on_rooms_topic(std::string_view room, std::string_view type, std::string data, MessageId id, Time now) {
  MessageDraft draft;
  draft.payload = {std::move(data)};
  draft.type = type;
  draft.topic = chat_topic(room);
  return {make_message(draft, id, now), {}, {}};
}

ChatMessage with_id(ChatMessage post, const MessageId& id) {
  const std::string old = std::exchange(post.id, id).text();
  post.json.replace(post.json.find(old), old.size(), id.text());
  return post;
}

std::string author_of(const ChatMessage& post) {
  return OrderedJson::parse(post.json).value("username", "");
}

std::string client_key_of(const ChatMessage& entry) {
  const auto post = OrderedJson::parse(entry.json);
  return client_key(post.value("username", ""), post.value("client_id", ""));
}

std::optional<bool> read_typing_frame(std::string_view text, const Limits& limits) {
  if (text.find(R"("typing")") == text.npos) return std::nullopt;
  JsonReader reader(text, limits);
  if (reader.peek() != JsonReader::Kind::object) return std::nullopt;
  std::string typing;
  std::string others;
  reader.read_object([&](std::string_view key) { reader.copy_value(key == "typing" ? typing : others); });
  reader.finish();
  if (typing.empty() || !others.empty()) return std::nullopt;
  if (typing != "true" && typing != "false") throw invalid("typing", "typing must be true or false");
  return typing == "true";
}

ChatPost parse_chat_post(std::string_view body, std::string_view room, const ChatAuthor& author, const Limits& limits,
                         MessageId id, Time now) {
  JsonReader reader(body, limits);
  if (reader.peek() != JsonReader::Kind::object) {
    throw invalid("content", R"(a chat message must be a JSON object, such as {{"content":"hello"}})");
  }
  ChatPost post{std::string(room), author.username, {}, {}};
  std::string content;
  std::string client_id;
  reader.read_object([&](std::string_view key) {
    if (key != "content" && key != "idempotency_key" && key != "client_id")
      throw unknown_field(key, "content, client_id and idempotency_key");
    if (reader.skip_null()) return;
    if (key == "content") {
      content = reader.read_string(key);
    } else {
      (key == "client_id" ? client_id : post.publication.idempotency_key) = read_name(reader, key, limits);
    }
  });
  reader.finish();
  if (content.empty()) throw invalid("content", "content is missing or empty");
  if (content.size() > limits.chat_bytes) {
    throw Error(Status::too_large, "content_too_large", "content is {} bytes; the most is {} (--max-chat-bytes)",
                content.size(), limits.chat_bytes);
  }

  post.client_key = client_key(author.username, client_id);
  // For its first minutes it is an idempotency key too, which outlasts the room's deletion. No request can spell it.
  if (!client_id.empty()) post.publication.idempotency_key = "\xFF" + client_id;
  post.message = {0, id, inner_object(id, author, client_id, content, now)};
  post.publication.message = on_rooms_topic(room, post_type, post.message.json, id, now).message;
  return post;
}

std::string chat_answer(const ChatMessage& message) {
  std::string answer = "{}";
  add_raw_member(answer, "message", message.json);
  return answer;
}

std::string chat_frame(const ChatMessage& message, ChatFrames frames) {
  if (!message.is_post()) return message.is_deletion() ? ws::frame(message.json) : "";
  if (frames == ChatFrames::json) return ws::frame(chat_answer(message));
  const std::string_view stored = message.json;
  std::string object = message.json;
  add_raw_member(object, "created_time", stored.substr(stored.size() - 1 - created_at_bytes, created_at_bytes));
  return ws::frame(object, ws::Opcode::binary);
}

std::string event_frame(const RoomEvent& event) {
  if (event.kind == RoomEvent::Kind::typing) return ws::frame(json_text({{"typing", {{"username", event.user}}}}));
  return ws::frame(
      json_text({{"presence", {{"username", event.user}, {"online", event.kind == RoomEvent::Kind::online}}}}));
}

std::string cleared_frame(std::string_view room) {
  return ws::frame(json_text({{"deleted", {{"room", room}}}}));
}

std::string stale_presence_frame() {
  return ws::frame(json_text({{"presence_stale", true}}));
}

std::string HistoryWriter::piece(const std::vector<ChatMessage>& messages, bool is_last) {
  std::string out = std::exchange(has_started_, true) ? "" : R"({"messages":[)";
  for (const ChatMessage& message : messages) {
    if (message.is_post()) out.append(std::exchange(has_posts_, true) ? "," : "").append(message.json);
  }
  if (is_last) out += "]}";
  return out.empty() ? " " : out;
}

std::string unread_answer(std::size_t unread) {
  return json_text({{"unread", unread}});
}

std::string rooms_answer(const std::vector<RoomSummary>& rooms, bool has_more) {
  std::string answer = R"({"rooms":[)";
  for (const RoomSummary& room : rooms) {
    std::string object = json_text({{"room", room.room}, {"unread", room.unread}});
    add_raw_member(object, "last_message", room.last.json.empty() ? "null" : std::string_view(room.last.json));
    answer.append(&room == rooms.data() ? "" : ",").append(object);
  }
  answer += "]}";
  if (has_more) add_raw_member(answer, "more", "true");
  return answer;
}

}  // namespace ramen
