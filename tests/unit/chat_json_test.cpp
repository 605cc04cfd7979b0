#include "protocol/chat_json.hpp"

#include "messages.hpp"
#include "protocol/chat_deletion.hpp"
#include "protocol/ws_frames.hpp"
#include "refusal.hpp"

namespace ramen::test {
namespace {

constexpr std::string_view id_field = R"("message_id":"00000000-0000-0000-0000-000000000001")";

ChatPost read_post(std::string_view body, const ChatAuthor& author = {"john", ""}) {
  return parse_chat_post(body, "room1", author, Limits(), {0, 1}, start + std::chrono::milliseconds(999));
}

std::string post_outcome(std::string_view body) {
  return refusal([body] { read_post(body); });
}

TEST_CASE("chat: one inner object serves the answer, the frames, the history and the topic") {
  const ChatPost post = read_post(R"({"content":"hello","idempotency_key":"i"})");
  const auto fields =
      fmt::format(R"({},"username":"john","content":"hello","created_at":"2026-01-02 15:04:05")", id_field);
  const auto inner = "{" + fields + "}";
  CHECK(chat_answer(post.message) == R"({"message":)" + inner + "}");
  CHECK(chat_frame(post.message, ChatFrames::json) == ws::frame(chat_answer(post.message)));
  CHECK(chat_frame(post.message, ChatFrames::android) ==
        ws::frame("{" + fields + R"(,"created_time":"2026-01-02 15:04:05"})", ws::Opcode::binary));
  CHECK(HistoryWriter().piece({}, true) == R"({"messages":[]})");
  const ChatDeletion deletion = deletion_of("room1", post.message, {}, start);
  HistoryWriter writer;
  CHECK(writer.piece({deletion.remains}, false) == R"({"messages":[)");
  CHECK(writer.piece({deletion.entry}, false) == " ");
  CHECK(writer.piece({post.message}, false) == inner);
  CHECK(writer.piece({post.message}, true) == "," + inner + "]}");
  CHECK(HistoryWriter().piece({post.message, deletion.entry, post.message}, true) ==
        R"({"messages":[)" + inner + "," + inner + "]}");
  CHECK(post.publication.message->json() ==
        R"({"id":"00000000-0000-0000-0000-000000000001","type":"chat.message","topic":"chat/room1","data":)" + inner +
            "}");
  CHECK(post.publication.message->topic() == "chat/room1");
  CHECK(post.publication.idempotency_key == "i");
}

TEST_CASE("chat: names and content are escaped, and stay on one line") {
  const ChatPost post =
      read_post("\xEF\xBB\xBF{ \"content\" : \"\\\"a\\\"\\n\u2028\\ud83d\\ude00\" }\r\n", {"민\"수", "M\\"});
  CHECK(post.message.json == "{" + std::string(id_field) +
                                 R"(,"username":"민\"수","display_name":"M\\","content":"\"a\"\n\u2028😀",)"
                                 R"("created_at":"2026-01-02 15:04:05"})");
}

TEST_CASE("chat: a wrong body is refused in the name of its field") {
  for (const char* body : {"{}", R"("hello")", R"({"content":""})", R"({"content":null})", R"({"content":1})",
                           R"({"content":"\ud83d"})"}) {
    CHECK(post_outcome(body).starts_with("400 invalid_content"));
  }
  CHECK(post_outcome(R"({"content":"a","idempotency_key":null})") == "accepted");
  CHECK(post_outcome(R"({"content":"a","idempotency_key":""})") ==
        "400 invalid_idempotency_key: idempotency_key is empty");
  CHECK(post_outcome(R"({"content":"a","username":"eve"})")
            .starts_with(R"(400 unknown_field: unknown field "username")"));
  CHECK(post_outcome(R"({"content":"a"},)").starts_with("400 invalid_json"));
}

TEST_CASE("chat: the limit is on the content, not on how it was escaped") {
  const auto body = [](std::size_t bytes) { return R"({"content":"\u0078)" + std::string(bytes - 1, 'x') + R"("})"; };
  CHECK(post_outcome(body(16 * kib)) == "accepted");
  CHECK(post_outcome(body(16 * kib + 1)) ==
        "413 content_too_large: content is 16385 bytes; the most is 16384 (--max-chat-bytes)");
}

}  // namespace
}  // namespace ramen::test
