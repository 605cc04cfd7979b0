#include "protocol/ws_frames.hpp"

#include "refusal.hpp"

namespace ramen::test {
namespace {

using namespace std::string_literals;
using Kind = DeviceCommand::Kind;

DeviceCommand read_command(std::string_view text) {
  return ws::parse_command(text, Limits());
}

std::string command_outcome(std::string_view text) {
  return refusal([text] { read_command(text); });
}

TEST_CASE("ws: a frame's length takes the fewest bytes") {
  const auto header = [](std::size_t size) {
    const std::string frame = ws::frame(std::string(size, 'x'));
    return frame.substr(0, frame.size() - size);
  };
  CHECK(header(0) == "\x81\x00"s);
  CHECK(header(125) == "\x81\x7D"s);
  CHECK(header(126) == "\x81\x7E\x00\x7E"s);
  CHECK(header(65'535) == "\x81\x7E\xFF\xFF"s);
  CHECK(header(65'536) == "\x81\x7F\0\0\0\0\0\x01\0\0"s);
  CHECK(ws::frame("x", ws::Opcode::binary) == "\x82\x01x");
  CHECK(ws::frame("", ws::Opcode::ping) == "\x89\x00"s);
  CHECK(ws::heartbeat() == "\x81\x01\n");
}

TEST_CASE("ws: a message is its object with the number put first, on either side of a longer header") {
  for (std::size_t size = 100; size < 110; ++size) {
    const std::string fields = R"("data":")" + std::string(size, 'x') + R"("})";
    const Message message({"{" + fields});
    std::string out = "before";
    ws::append_delivery(out, {1234, &message});
    CHECK(out == "before" + ws::frame(R"({"seq":1234,)" + fields));
  }
}

TEST_CASE("ws: control frames") {
  std::string gap;
  ws::append_delivery(gap, {4, nullptr, Gap::reset});
  CHECK(gap == ws::frame(R"({"seq":4,"event":"gap","reason":"reset"})"));
  CHECK(ws::bye({CloseReason::replaced, 5}) == ws::frame(R"({"event":"bye","reason":"replaced","reconnect":false})"));
  CHECK(ws::bye({CloseReason::slow, 5}) ==
        ws::frame(R"({"event":"bye","reason":"slow","reconnect":true,"retry_ms":1005})"));
  CHECK(ws::error(invalid("x", "bad \"x\"")) ==
        ws::frame(R"({"event":"error","code":"invalid_x","message":"bad \"x\""})"));
  DeviceTopics topics;
  CHECK(ws::answer(topics) == ws::frame(R"({"event":"topics","topics":[]})"));
  topics.own.add("b\"");
  topics.own.add("a/b");
  CHECK(ws::answer(topics) == ws::frame(R"({"event":"topics","topics":["a/b","b\""]})"));
}

TEST_CASE("ws: a withdrawal is numbered, and new topics and tokens are not") {
  const MessageId id{1, 2};
  DeviceProfile profile;
  profile.topics = TopicSet({"a", "b"});
  profile.granted.topics = TopicSet({"b"});
  std::string out;
  ws::append_delivery(out, {.seq = 4, .withdrawn = &id});
  ws::append_delivery(out, {.new_topics = &profile});
  CHECK(out == ws::frame(R"({"seq":4,"event":"withdrawn","message_id":")" + id.text() + R"("})") +
                   ws::frame(R"({"event":"topics","topics":["a"],"granted":["b"]})"));
  CHECK(ws::answer(Renewed{Time(std::chrono::seconds(77))}) == ws::frame(R"({"event":"token","expires_at":77})"));
  CHECK(ws::answer(Renewed{never}) == ws::frame(R"({"event":"token","expires_at":null})"));
  CHECK(ws::answer({}).empty());
}

TEST_CASE("ws: a token is a command of its own") {
  const DeviceCommand command = read_command(R"({"token":"a.b.c"})");
  CHECK(command.kind == Kind::token);
  CHECK(command.token == "a.b.c");
  CHECK(command_outcome(R"({"token":1})").starts_with("400 invalid_token: "));
  CHECK(command_outcome(R"({"token":"a","ack":1})").starts_with("400 invalid_command: "));
}

TEST_CASE("ws: commands") {
  const auto fields = [](const DeviceCommand& command) { return std::tuple(command.kind, command.seq, command.topic); };
  CHECK(fields(read_command(" { \"ack\" : 3 }\r\n")) == fields({Kind::ack, 3, ""}));
  CHECK(fields(read_command(R"({"ack":9007199254740991})")) == fields({Kind::ack, max_seq, ""}));
  CHECK(fields(read_command(R"({"subscribe":"a/b"})")) == fields({Kind::subscribe, 0, "a/b"}));
  CHECK(fields(read_command(R"({"subscribe":"*"})")) == fields({Kind::subscribe, 0, "*"}));
  CHECK(fields(read_command(R"({"unsubscribe":["$events","acked"]})")) ==
        fields({Kind::unsubscribe, 0, "$events/acked"}));
}

TEST_CASE("ws: a wrong command is refused in the name of its field") {
  for (const char* seq : {"-1", "1.5", "9007199254740992", "18446744073709551617", R"("3")", "null"}) {
    CHECK(command_outcome(fmt::format(R"({{"ack":{}}})", seq)).starts_with("400 invalid_seq: ack "));
  }
  for (const char* field : {"subscribe", "unsubscribe"}) {
    for (const char* topic : {"1", "null", "[]", R"("")", R"("a//b")", R"(["a/b"])"}) {
      const auto refused = command_outcome(fmt::format(R"({{"{}":{}}})", field, topic));
      CAPTURE(refused);
      CHECK(refused.starts_with(fmt::format("400 invalid_topic: {}: ", field)));
    }
  }
  for (const char* text : {"{}", "[]", "3", R"({"ack":1,"subscribe":"a"})"}) {
    CHECK(command_outcome(text).starts_with("400 invalid_command"));
  }
  for (const char* text : {"", "ping", R"({"ack":1)", R"({"ack":1}{"ack":2})", R"({"subscribe":"a)"}) {
    CHECK(command_outcome(text).starts_with("400 invalid_json: "));
  }
  CHECK(command_outcome(R"({"post":1})").starts_with(R"(400 unknown_field: unknown field "post")"));
}

}  // namespace
}  // namespace ramen::test
