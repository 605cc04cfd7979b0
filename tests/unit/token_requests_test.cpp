#include "protocol/token_requests.hpp"

#include "protocol/answers.hpp"
#include "refusal.hpp"

namespace ramen::test {
namespace {

TEST_CASE("token frame: it has a token, and nothing else") {
  const auto token_in = [](std::string_view text) { return read_token_frame(text, Limits()).value_or("none"); };
  CHECK(token_in(R"( { "token" : "a.b.c" } )") == "a.b.c");
  for (const char* text : {"hello", "{}", R"("token")", R"(["token"])", R"({"message":"token"})",
                           R"({"message":{"token":"a"}})", R"({"token":"a","message":"hi"})"}) {
    CHECK(token_in(text) == "none");
  }
  CHECK(refusal([&] { token_in(R"({"token":1})"); }).starts_with("400 invalid_token: "));
  CHECK(refusal([&] { token_in(R"({"token":"a"} x)"); }).starts_with("400 invalid_json: "));
}

TEST_CASE("revoke: the body names one token, or none") {
  const auto jti_in = [](std::string_view body) { return parse_revoke_request(body, Limits()).value_or("none"); };
  for (const char* body : {"", " \r\n", "{}"}) CHECK(jti_in(body) == "none");
  CHECK(jti_in(R"({"jti":"a1"})") == "a1");
  CHECK(jti_in(R"({"jti":17})") == "17");
  const std::vector<std::pair<std::string, std::string>> refused{
      {R"({"jti":""})", "400 invalid_jti: "}, {R"({"jti":null})", "400 invalid_jti: "},
      {R"({"jti":[]})", "400 invalid_jti: "}, {R"({"id":"a1"})", "400 unknown_field: "},
      {R"("a1")", "400 invalid_body: "},      {R"({"jti":"a1")", "400 invalid_json: "}};
  for (const auto& each : refused) CHECK(refusal([&] { jti_in(each.first); }).starts_with(each.second));
}

TEST_CASE("revoke: the answer gives the first second whose tokens are admitted") {
  const Time time(std::chrono::milliseconds(100'001));
  CHECK(revoked_answer({1, 0, time}) == R"({"revoked":true,"issued_before":101})");
  CHECK(revoked_answer({1, 2, time}) == R"({"revoked":true})");
}

}  // namespace
}  // namespace ramen::test
