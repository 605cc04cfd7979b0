// A command is accepted just when nlohmann and the rules say that it is one, and then means what nlohmann reads in it.

#include "invariants.hpp"
#include "oracle.hpp"
#include "protocol/ws_frames.hpp"

namespace ramen::fuzz {
namespace {

bool is_topic(const Json& value) {
  const auto is_token = [](const Json& token) {
    return token.is_string() && token.get<std::string>().find('/') == std::string::npos;
  };
  if (!value.is_string() &&
      (!value.is_array() || value.empty() || !std::all_of(value.begin(), value.end(), is_token))) {
    return false;
  }
  const std::string topic = reference_topic(value);
  const auto tokens = split(topic, '/');
  const auto fits = [](std::string_view token) { return !token.empty() && token.size() <= limits.name_bytes; };
  return tokens.size() <= limits.topic_tokens && std::ranges::all_of(tokens, fits);
}

bool is_replay(const Json& value) {
  if (!value.is_string()) return value.is_null();
  const std::string text = value;
  return text.empty() || lower_case(trimmed(text)) == "start" || MessageId::parse(trimmed(text));
}

std::optional<DeviceCommand> reference_command(Json json) {
  using enum DeviceCommand::Kind;
  if (!json.is_object() || !is_replay(json["replay"])) return std::nullopt;
  json.erase("replay");
  json.erase("ref");
  if (json.size() != 1) return std::nullopt;
  const std::string key = json.begin().key();
  const Json& value = json.front();
  if (key == "ack" && value.is_number_unsigned() && value.get<Seq>() <= max_seq) {
    return DeviceCommand{ack, value.get<Seq>(), ""};
  }
  if (key == "token" && value.is_string()) return DeviceCommand{token, 0, "", value.get<std::string>()};
  if (key == "publish" && value.is_object()) return DeviceCommand{publish, 0, ""};
  if ((key != "subscribe" && key != "unsubscribe") || !is_topic(value)) return std::nullopt;
  return DeviceCommand{key == "subscribe" ? subscribe : unsubscribe, 0, normal_topic(reference_topic(value))};
}

void check_error_frame(const Error& error) {
  const std::string frame = ws::error(error);
  const Json sent = Json::parse(frame.substr(frame[1] == 126 ? 4 : 2));
  require(sent.at("code") == error.code && sent.at("message") == error.message, "the error frame carries the error");
}

void check(std::string_view text) {
  const auto reference = reference_parse(text);
  const auto expected = reference ? reference_command(*reference) : std::nullopt;
  try {
    const DeviceCommand command = ws::parse_command(text, limits);
    require(expected.has_value(), "only a command is accepted");
    require(command.kind == expected->kind && command.seq == expected->seq && command.topic == expected->topic &&
                command.token == expected->token,
            "the command is as written");
  } catch (const Error& error) {
    require_fit_to_show(error);
    check_error_frame(error);
    // nlohmann keeps the last of a repeated key, and we may refuse the first before we meet the second.
    const bool may_repeat = text.find(':') != text.rfind(':');
    require(!expected || may_repeat, "a command is accepted");
  }
}

}  // namespace
}  // namespace ramen::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  ramen::fuzz::check(ramen::fuzz::as_text(data, size));
  return 0;
}
