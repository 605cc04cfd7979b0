#include "protocol/fields.hpp"

#include "core/text.hpp"
#include "core/topic.hpp"

namespace ramen {

namespace {

double seconds_in(Duration time) {
  return std::chrono::duration<double>(time).count();
}

}  // namespace

std::string read_name(JsonReader& reader, std::string_view field, const Limits& limits) {
  std::string name = reader.read_string(field);
  check_name(field, name, limits);
  return name;
}

std::string read_topic(JsonReader& reader, const Limits& limits) {
  if (reader.peek() == JsonReader::Kind::string) return normal_topic(reader.read_string("topic"));
  if (reader.peek() != JsonReader::Kind::array) throw invalid("topic", "topic must be a string or an array of tokens");
  std::string topic;
  reader.read_array([&] {
    if (reader.peek() != JsonReader::Kind::string) throw invalid("topic", "each token of topic must be a string");
    std::string token = reader.read_string("topic");
    if (subject_of_presence(topic) == rooms_topic) token = composed(token);
    check_listed_name("topic", "token", token, limits);
    check_token("topic", token, limits);
    if (!topic.empty()) topic += '/';
    topic += token;
  });
  return topic;
}

Seq parse_seq(std::string_view field, std::string_view text) {
  const auto seq = parse_unsigned(trimmed(text));
  if (!seq || *seq > max_seq) {
    throw invalid("seq", "{} is {}; it must be a whole number from 0 to 2^52, or one that was given", field,
                  excerpt(text));
  }
  return *seq;
}

Priority parse_priority(std::string_view text) {
  for (std::size_t i = 0; i < priority_names.size(); ++i) {
    if (equal_ignoring_case(trimmed(text), priority_names[i])) return static_cast<Priority>(i);
  }
  throw invalid("priority", "priority is {}; it must be high, medium or low", excerpt(text));
}

std::optional<Replay> parse_replay(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const Replay replay{MessageId::parse(trimmed(text))};
  if (replay.after || equal_ignoring_case(trimmed(text), "start")) return replay;
  throw invalid("replay", "replay is {}; it must be start, or a message's id", excerpt(text));
}

bool parse_switch(std::string_view field, std::string_view text) {
  const std::string value = lower_case(text);
  if (value == "1" || value == "true") return true;
  if (value == "0" || value == "false") return false;
  throw invalid(field, "{} is {}; it must be 1 or 0", field, excerpt(value));
}

Duration parse_ttl(std::string_view text, const Limits& limits, std::string_view field) {
  const auto ttl = parse_duration(text);
  if (!ttl) {
    throw invalid(field, R"({} is {}; it must be from 1 s to {} s, as in 30, "30s" or "5m")", field, excerpt(text),
                  seconds_in(limits.max_ttl));
  }
  if (*ttl < min_ttl)
    throw invalid(field, "{} is {} s; the least is {} s", field, seconds_in(*ttl), seconds_in(min_ttl));
  if (*ttl > limits.max_ttl)
    throw invalid(field, "{} is {} s; the most is {} s (--max-ttl)", field, seconds_in(*ttl),
                  seconds_in(limits.max_ttl));
  return *ttl;
}

void check_fallback(Duration fallback_after, Duration ttl) {
  if (fallback_after < ttl) return;
  throw invalid("fallback_after", "fallback_after is {} s; it must be shorter than the ttl, which is {} s",
                seconds_in(fallback_after), seconds_in(ttl));
}

}  // namespace ramen
