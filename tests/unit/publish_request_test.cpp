#include "protocol/publish_request.hpp"

#include <fmt/ranges.h>

#include "messages.hpp"
#include "protocol/base64.hpp"
#include "protocol/json_text.hpp"
#include "refusal.hpp"

namespace ramen::test {
namespace {

using namespace std::chrono_literals;

PublishRequest read_publish(std::string_view body) {
  IdSource ids(1);
  return parse_publish_request(body, Limits(), ids, start);
}

std::string publish_outcome(std::string_view body) {
  return refusal([body] { read_publish(body); });
}

/// A message to alice with these fields too.
std::string with(std::string_view fields) {
  return fmt::format(R"({{"user":"alice","data":1,{}}})", fields);
}

std::shared_ptr<Message> message_of(std::string_view body) {
  return read_publish(body).publications.at(0).message;
}

/// What devices receive, after the id.
std::string received(std::string_view body) {
  const auto message = message_of(body);
  const auto opening = fmt::format(R"({{"id":"{}",)", message->id.text());
  REQUIRE(message->json().substr(0, opening.size()) == opening);
  return std::string(message->json().substr(opening.size()));
}

/// All that a body comes to.
std::string meaning(std::string_view body) {
  std::string text;
  for (const auto& [message, users, idempotency_key, may_be_retried, client] : read_publish(body).publications) {
    text += fmt::format("{} to {}|{}|{}|{} {} {} s dedup={} key={}\n", message->json(), json_strings(users),
                        message->topic(), message->device(), message->app(), name_of(message->priority),
                        (message->expires_at - start) / 1s, message->dedup_key(), idempotency_key);
  }
  return text;
}

TEST_CASE("publish: every field is read") {
  const std::string body = R"({"users":["bob","alice","bob"],"device":"phone","app":"rides","type":"trip.offer",
      "data":{"fare":12.50},"priority":"HIGH","ttl":30,"dedup":true,"idempotency_key":"i","receipt":true})";
  CHECK(meaning(body) == R"({"id":")" + message_of(body)->id.text() +
                             R"(","type":"trip.offer","ack":true,"data":{"fare":12.50}})"
                             R"( to ["alice","bob"]||phone|rides high 30 s dedup=trip.offer key=i)"
                             "\n");
  CHECK(message_of(body)->receipt);
  CHECK(message_of(with(R"("type":"t","dedup":"k")"))->dedup_key() == "k");
  CHECK(received(R"({"topic":["chat","room1"],"data":"hi"})") == R"("topic":"chat/room1","data":"hi"})");
  CHECK(received(R"({"user":"a","data_base64":"-_8"})") == R"("data_base64":"+/8="})");
  CHECK(received(R"({"user":"a","data_base64":""})") == R"("data_base64":""})");
}

TEST_CASE("publish: defaults, which null also gives") {
  const std::string plain = meaning(R"({"user":"alice","data":1})");
  CHECK(plain.ends_with("\"data\":1} to [\"alice\"]||| medium 300 s dedup= key=\n"));
  CHECK(meaning(with(R"("dedup":false,"receipt":false)")) == plain);
  for (const char* field : {"users", "topic", "device", "app", "data_base64", "type", "priority", "ttl", "dedup",
                            "idempotency_key", "receipt", "once", "fallback_after"}) {
    CHECK(meaning(with(fmt::format(R"("{}":null)", field))) == plain);
  }
}

TEST_CASE("publish: null is data, unless there are bytes") {
  CHECK(received(R"({"user":"a","data":null})") == R"("data":null})");
  CHECK(received(R"({"user":"a","data":null,"data_base64":"AA=="})") == R"("data_base64":"AA=="})");
}

TEST_CASE("publish: ttl is a number or text") {
  const std::vector<std::pair<std::string, Duration>> cases{{"1", 1s},        {"1.5", 1500ms},   {"1.8e3", 30min},
                                                            {R"("30")", 30s}, {R"("30s")", 30s}, {R"(" 5 M ")", 5min},
                                                            {R"("2h")", 2h},  {R"("7d")", 168h}};
  for (const auto& [ttl, expected] : cases) {
    CHECK((message_of(with(R"("ttl":)" + ttl))->expires_at - start).count() == expected.count());
  }
}

TEST_CASE("publish: a low --max-ttl bounds the default too") {
  Limits limits;
  limits.max_ttl = 1min;
  IdSource ids(1);
  const auto read = [&](std::string_view fields) { return parse_publish_request(with(fields), limits, ids, start); };
  CHECK((read(R"("ttl":null)").publications.at(0).message->expires_at - start) / 1s == 60);
  CHECK(refusal([&] { read(R"("ttl":61)"); }) == "400 invalid_ttl: ttl is 61 s; the most is 60 s (--max-ttl)");
}

TEST_CASE("publish: once and fallback_after are for users, and ask for an ack") {
  CHECK(message_of(with(R"("once":true)"))->once);
  CHECK_FALSE(message_of(with(R"("once":false)"))->once);
  CHECK(received(with(R"("once":true)")) == R"("ack":true,"data":1})");
  const std::string falls_back = with(R"("fallback_after":"20s")");
  CHECK(message_of(falls_back)->fallback_after / 1s == 20);
  CHECK_FALSE(message_of(falls_back)->receipt);
  CHECK(received(falls_back) == R"("ack":true,"data":1})");
  CHECK(publish_outcome(R"({"topic":"t","data":1,"once":false})") == "accepted");
  CHECK(publish_outcome(R"({"topic":"t","data":1,"once":true})").starts_with("400 invalid_once: once is for user"));
  CHECK(publish_outcome(R"({"fallback_after":5,"topic":"t","data":1})")
            .starts_with("400 invalid_fallback_after: fallback_after is for user"));
}

TEST_CASE("publish: fallback_after is shorter than the ttl, whichever comes first") {
  CHECK(publish_outcome(with(R"("fallback_after":299)")) == "accepted");
  CHECK(publish_outcome(with(R"("fallback_after":"1h","ttl":"2h")")) == "accepted");
  CHECK(publish_outcome(with(R"("fallback_after":300)")) ==
        "400 invalid_fallback_after: fallback_after is 300 s; it must be shorter than the ttl, which is 300 s");
  for (const char* fields : {R"("fallback_after":20,"ttl":10)", R"("ttl":20,"fallback_after":20)"})
    CHECK(publish_outcome(with(fields)).starts_with("400 invalid_fallback_after: "));
}

TEST_CASE("publish: a body as people save it means the same as a clean one") {
  const std::string clean = meaning(
      R"([{"user":"민수","type":"عرض","data":{"né":["😀 x",1.0]}},{"topic":"чат/部屋","data_base64":"AAECAwQF"}])");
  CHECK(clean.find(R"("type":"عرض","data":{"né":["😀 x",1.0]}} to ["민수"])") != std::string::npos);
  CHECK(clean.find(R"("topic":"чат/部屋","data_base64":"AAECAwQF"})") != std::string::npos);
  const std::vector<std::string> lines{"[",
                                       "{",
                                       R"("data" : {)",
                                       R"("né": [ "😀 x", 1.0 ])",
                                       "},",
                                       R"("type":  "عرض",)",
                                       R"("\u0075ser": "\ubbfc\uC218")",
                                       "} ,",
                                       "",
                                       R"({ "topic": "чат\/部屋", "data_base64": "AAEC\r\nAwQF\n" })",
                                       "]"};
  for (const char* mark : {"", "\xEF\xBB\xBF"}) {
    for (const char* line_end : {"\n", "\r\n", "\r", " \n"}) {
      for (const char* indent : {"", "    ", "\t"}) {
        std::string body = mark;
        for (const auto& line : lines) body.append(indent).append(line).append(line_end);
        CHECK(meaning(body) == clean);
      }
    }
  }
}

TEST_CASE("publish: a wrong value is refused in the name of its field") {
  const std::string too_long = '"' + std::string(257, 'x') + '"';
  const std::vector<std::string> bad_names{"1", "true", "{}", "[]", R"("")", R"("\ud83d")", too_long};
  const std::vector<std::pair<std::string, std::vector<std::string>>> cases{
      {"user", bad_names},
      {"device", bad_names},
      {"app", bad_names},
      {"type", bad_names},
      {"idempotency_key", bad_names},
      {"users", {R"("a")", "[]", "[1]", "[null]", R"([""])", "[" + too_long + "]"}},
      {"topic",
       {"1", "[]", "[1]", R"("")", R"("a//b")", R"(["a",""])", R"(["a/b"])", R"("*")", R"(["*"])", R"(["$events"])",
        too_long}},
      {"data_base64", {"1", R"("A")", R"("a*b!")", R"("=")"}},
      {"priority", {"1", R"("")", R"("urgent")"}},
      {"ttl", {"0", "-1", "0.5", "604801", "1e999", "true", "[]", R"("")", R"("8d")", R"("soon")", R"("nan")"}},
      {"dedup", {"1", "[]", R"("")", too_long}},
      {"receipt", {"1", R"("true")"}},
      {"once", {"1", R"("true")"}},
      {"fallback_after", {"0", "-1", "0.5", "604801", "true", "[]", R"("")", R"("soon")"}},
  };
  for (const auto& [field, values] : cases) {
    for (const auto& value : values) {
      const auto expected = fmt::format("400 invalid_{}: ", field);
      const auto refused = publish_outcome(fmt::format(R"({{"{}":{}}})", field, value));
      INFO(value, " gave ", refused);
      CHECK(refused.starts_with(expected));
      CHECK(refused.find(field, expected.size()) != std::string::npos);
    }
  }
}

TEST_CASE("publish: an error gives its cause") {
  const std::string one_recipient = "400 invalid_recipient: give exactly one of user, users and topic";
  const std::string one_payload = "400 invalid_data: give exactly one of data and data_base64";
  CHECK(publish_outcome(R"({"data":1})") == one_recipient);
  CHECK(publish_outcome(with(R"("topic":"t")")) == one_recipient);
  CHECK(publish_outcome(with(R"("users":["bob"])")) == one_recipient);
  CHECK(publish_outcome(R"({"user":"a"})") == one_payload);
  CHECK(publish_outcome(with(R"("data_base64":"AA")")) == one_payload);
  CHECK(publish_outcome(with(R"("ttl":"8d")")) == "400 invalid_ttl: ttl is 691200 s; the most is 604800 s (--max-ttl)");
  CHECK(publish_outcome(R"({"users":["a",""]})") == "400 invalid_users: users has an empty name");
  CHECK(publish_outcome(fmt::format(R"({{"users":["a","{:x<257}"]}})", "")) ==
        "400 invalid_users: users has a name of 257 bytes; the most is 256 (--max-name-bytes)");
  CHECK(publish_outcome(fmt::format(R"({{"topic":["a","{:x<257}"]}})", "")) ==
        "400 invalid_topic: topic has a token of 257 bytes; the most is 256 (--max-name-bytes)");
  CHECK(publish_outcome(with(R"("dedup":true)")).starts_with("400 invalid_dedup: dedup is true"));
  CHECK(publish_outcome(R"({"topic":"t","data":1,"device":"d"})").starts_with("400 invalid_device: device narrows"));
  CHECK(publish_outcome(R"({"topic":"t","data":1,"app":"a"})").starts_with("400 invalid_app: app narrows"));
  CHECK(publish_outcome(with(R"("prio":null)")).starts_with(R"(400 unknown_field: unknown field "prio")"));
  CHECK(publish_outcome(with(R"("user":"bob")")) == R"(400 repeated_field: field "user" is given twice)");
  CHECK(publish_outcome(R"("hello")").starts_with("400 invalid_message"));
  CHECK(publish_outcome(with(R"("ttl":1)") + with(R"("ttl":1)")).starts_with("400 invalid_json"));
  CHECK(publish_outcome("[" + with(R"("ttl":1)") + "," + with(R"("ttl":0)") + "]") ==
        "400 invalid_ttl: message [1]: ttl is 0 s; the least is 1 s");
}

TEST_CASE("publish: the payload limit counts neither white space, nor our escapes, nor base64") {
  const auto data = [](std::size_t bytes) {
    return fmt::format(R"({{"user":"a","data": [ "{}{}" ] }})", "\u2028", std::string(bytes - 7, 'x'));
  };
  const auto binary = [](std::size_t bytes) {
    return fmt::format(R"({{"user":"a","data_base64":"{}"}})", encode_base64(std::string(bytes, 'x')));
  };
  CHECK(publish_outcome(data(256 * kib)) == "accepted");
  CHECK(publish_outcome(data(256 * kib + 1)).starts_with("413 payload_too_large: the payload in data is 262145 bytes"));
  CHECK(publish_outcome(binary(256 * kib)) == "accepted");
  CHECK(publish_outcome(binary(256 * kib + 1))
            .starts_with("413 payload_too_large: the payload in data_base64 is 262145"));
}

TEST_CASE("publish: an array holds up to 1,000, and is answered with an array") {
  const auto batch = [](std::size_t count) {
    return fmt::format("[{}]", fmt::join(std::vector<std::string>(count, R"({"user":"a","data":1})"), ","));
  };
  CHECK(read_publish(batch(0)).publications.empty());
  CHECK(read_publish(batch(1)).is_array);
  CHECK_FALSE(read_publish(with(R"("ttl":1)")).is_array);
  CHECK(read_publish(batch(1000)).publications.size() == 1000);
  CHECK(publish_outcome(batch(1001)).starts_with("400 too_many_messages"));

  const std::vector<MessageId> ids{{0, 1}, {0, 2}};
  CHECK(publish_answer({ids[0]}, false) == R"({"id":"00000000-0000-0000-0000-000000000001"})");
  CHECK(publish_answer(ids, true) == fmt::format(R"({{"ids":["{}","{}"]}})", ids[0].text(), ids[1].text()));
  CHECK(publish_answer({}, true) == R"({"ids":[]})");
}

TEST_CASE("publish: a message knows that its publisher gave no ttl") {
  CHECK(message_of(with(R"("type":"t")"))->has_default_ttl);
  CHECK(message_of(with(R"("ttl":null)"))->has_default_ttl);
  CHECK_FALSE(message_of(with(R"("ttl":300)"))->has_default_ttl);

  const auto is_forwarded_with_default = [](std::string_view fields) {
    const auto body = with(fmt::format(R"("id":"01a2aea6-0644-7f1a-8966-02cb0204cb9a",{})", fields));
    return parse_forward_request(body, Limits(), start).at(0).message->has_default_ttl;
  };
  CHECK(is_forwarded_with_default(R"("type":"t")"));
  CHECK(is_forwarded_with_default(R"("ttl":null,"ttl_ms":5)"));
  CHECK(is_forwarded_with_default(R"("ttl_ms":5,"ttl":null)"));
  CHECK_FALSE(is_forwarded_with_default(R"("ttl_ms":5)"));
}

}  // namespace
}  // namespace ramen::test
