#include "protocol/token_requests.hpp"

#include "core/error.hpp"
#include "core/text.hpp"
#include "protocol/json_reader.hpp"

namespace ramen {

std::optional<std::string> read_token_frame(std::string_view text, const Limits& limits) {
  if (text.find(R"("token")") == text.npos) return std::nullopt;
  JsonReader reader(text, limits);
  if (reader.peek() != JsonReader::Kind::object) return std::nullopt;
  std::optional<std::string> token;
  std::string others;
  reader.read_object([&](std::string_view key) {
    key == "token" ? void(token = reader.read_string("token")) : void(reader.copy_value(others));
  });
  reader.finish();
  return others.empty() ? token : std::nullopt;
}

std::optional<std::string> parse_revoke_request(std::string_view body, const Limits& limits) {
  if (trimmed(body).empty()) return std::nullopt;
  JsonReader reader(body, limits);
  if (reader.peek() != JsonReader::Kind::object)
    throw invalid("body", R"(the body must be empty, or a JSON object such as {{"jti":"a1"}})");
  std::optional<std::string> id;
  reader.read_object([&](std::string_view key) {
    if (key != "jti") throw unknown_field(key, "jti");
    if (reader.skip_null()) {
      id.emplace();
    } else {
      id = reader.peek() == JsonReader::Kind::number ? std::string(reader.read_number()) : reader.read_string("jti");
    }
    // It may be that of a token which has none, and was not meant to stand for all.
    if (id->empty()) throw invalid("jti", "jti is empty or null; leave it out to revoke all of the user's tokens");
  });
  reader.finish();
  return id;
}

}  // namespace ramen
