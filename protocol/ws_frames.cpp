#include "protocol/ws_frames.hpp"

#include <fmt/format.h>

#include "protocol/answers.hpp"
#include "protocol/concatenate.hpp"
#include "protocol/fields.hpp"
#include "protocol/json_writer.hpp"

namespace ramen::ws {
namespace {

/// RFC 6455, section 5.2: of a final, unmasked frame.
class Header {
 public:
  Header(Opcode opcode, std::size_t size) {
    const unsigned length_bytes = size < 126 ? 0 : size <= 0xFFFF ? 2 : 8;
    bytes_[0] = static_cast<char>(0x80U | static_cast<unsigned>(opcode));
    bytes_[1] = static_cast<char>(length_bytes == 0 ? size : length_bytes == 2 ? 126 : 127);
    for (unsigned i = length_bytes; i-- > 0;) bytes_[size_++] = static_cast<char>(size >> (8 * i));
  }

  explicit operator std::string_view() const { return {bytes_.data(), size_}; }

 private:
  std::array<char, 10> bytes_{};
  std::size_t size_ = 2;
};

/// The topic in `field`, which its errors name.
std::string read_subscription(JsonReader& reader, std::string_view field, const Limits& limits) {
  try {
    std::string topic = read_topic(reader, limits);
    check_topic(topic, limits);
    return topic;
  } catch (Error& refusal) {
    refusal.message = fmt::format("{}: {}", field, refusal.message);
    throw;
  }
}

}  // namespace

std::string frame(std::string_view payload, Opcode opcode) {
  std::string out;
  concatenate(out, Header(opcode, payload.size()), payload);
  return out;
}

void append_delivery(std::string& out, const Delivery& delivery) {
  if (!delivery.message) {
    const auto [name, data] = event_of(delivery);
    OrderedJson event = delivery.seq == 0 ? OrderedJson() : OrderedJson{{"seq", delivery.seq}};
    event["event"] = name;
    event.update(data);
    out += frame(json_text(event));
    return;
  }
  // By hand, since it runs for every delivery: nlohmann_json leaves a third of the fan-out rate (docs/performance.md).
  constexpr std::string_view opening = R"({"seq":)";
  const fmt::format_int seq(delivery.seq);
  const auto json = delivery.message->json();
  const Header header(Opcode::text, opening.size() + seq.size() + json.size());
  concatenate(out, header, opening, digits_of(seq), ",", json.substr(1));
}

std::string heartbeat() {
  return frame("\n");
}

std::string hello(const Hello& hello) {
  return frame(hello.encode({{"event", "hello"}}));
}

std::string bye(const Bye& bye) {
  return frame(bye.encode({{"event", "bye"}}));
}

std::string error(const Error& error) {
  return frame(json_text({{"event", "error"}, {"code", error.code}, {"message", error.message}}));
}

std::string answer(const CommandAnswer& answer) {
  if (const auto* renewed = std::get_if<Renewed>(&answer)) return frame(token_answer(renewed->expires_at));
  const auto* topics = std::get_if<DeviceTopics>(&answer);
  return topics ? frame(json_text(with_topics({{"event", "topics"}}, *topics))) : "";
}

DeviceCommand parse_command(std::string_view text, const Limits& limits) {
  JsonReader reader(text, limits);
  DeviceCommand command;
  int count = 0;
  if (reader.peek() == JsonReader::Kind::object) {
    reader.read_object([&](std::string_view key) {
      ++count;
      if (key == "ack") {
        if (reader.peek() != JsonReader::Kind::number) throw invalid("seq", "ack must be a number");
        command.seq = parse_seq("ack", reader.read_number());
      } else if (key == "subscribe" || key == "unsubscribe") {
        command.kind = key == "subscribe" ? DeviceCommand::Kind::subscribe : DeviceCommand::Kind::unsubscribe;
        command.topic = read_subscription(reader, key, limits);
      } else if (key == "token") {
        command.kind = DeviceCommand::Kind::token;
        command.token = reader.read_string("token");
      } else {
        throw unknown_field(key, "ack, subscribe, unsubscribe and token");
      }
    });
    reader.finish();
  }
  if (count != 1)
    throw invalid("command", "a frame must be an object with one of ack, subscribe, unsubscribe and token");
  return command;
}

}  // namespace ramen::ws
