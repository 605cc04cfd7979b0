#include "protocol/chat_json.hpp"

#include <fmt/chrono.h>

#include "protocol/fields.hpp"
#include "protocol/json_text.hpp"
#include "protocol/json_writer.hpp"
#include "protocol/message_json.hpp"
#include "protocol/ws_frames.hpp"

namespace ramen {
namespace {

/// `created_at` comes last and has a fixed width, so the Android frame finds it without parsing.
constexpr std::size_t created_at_bytes = std::string_view(R"("2026-01-02 15:04:05")").size();

std::string inner_object(MessageId id, const ChatAuthor& author, std::string_view content, Time now) {
  const std::time_t seconds = std::chrono::floor<std::chrono::seconds>(now).time_since_epoch().count();
  OrderedJson object{{"message_id", id.text()}, {"username", author.username}};
  add_unless_empty(object, "display_name", author.display_name);
  object["content"] = content;
  object["created_at"] = fmt::format("{:%F %T}", fmt::gmtime(seconds));
  return json_text(object);
}

}  // namespace

std::string chat_topic(std::string_view room) {
  return fmt::format("chat/{}", room);
}

ChatPost parse_chat_post(std::string_view body, std::string_view room, const ChatAuthor& author, const Limits& limits,
                         MessageId id, Time now) {
  JsonReader reader(body, limits);
  if (reader.peek() != JsonReader::Kind::object) {
    throw invalid("content", R"(a chat message must be a JSON object, such as {{"content":"hello"}})");
  }
  ChatPost post{std::string(room), author.username, {}, {}};
  std::string content;
  reader.read_object([&](std::string_view key) {
    if (key != "content" && key != "idempotency_key") throw unknown_field(key, "content and idempotency_key");
    if (reader.skip_null()) return;
    if (key == "content") {
      content = reader.read_string(key);
    } else {
      post.publication.idempotency_key = read_name(reader, key, limits);
    }
  });
  reader.finish();
  if (content.empty()) throw invalid("content", "content is missing or empty");
  if (content.size() > limits.chat_bytes) {
    throw Error(Status::too_large, "content_too_large", "content is {} bytes; the most is {} (--max-chat-bytes)",
                content.size(), limits.chat_bytes);
  }

  post.message = {0, id, inner_object(id, author, content, now)};
  MessageDraft draft;
  draft.payload = {post.message.json};
  draft.type = "chat.message";
  draft.topic = chat_topic(room);
  post.publication.message = make_message(draft, id, now);
  return post;
}

std::string chat_answer(const ChatMessage& message) {
  std::string answer = "{}";
  add_raw_member(answer, "message", message.json);
  return answer;
}

std::string chat_frame(const ChatMessage& message, ChatFrames frames) {
  if (frames == ChatFrames::json) return ws::frame(chat_answer(message));
  const std::string_view stored = message.json;
  std::string object = message.json;
  add_raw_member(object, "created_time", stored.substr(stored.size() - 1 - created_at_bytes, created_at_bytes));
  return ws::frame(object, ws::Opcode::binary);
}

std::string history_piece(const std::vector<ChatMessage>& messages, bool is_first, bool is_last) {
  std::string out = is_first ? R"({"messages":[)" : "";
  for (const ChatMessage& message : messages)
    out.append(std::exchange(is_first, false) ? "" : ",").append(message.json);
  return is_last ? out + "]}" : out;
}

}  // namespace ramen
