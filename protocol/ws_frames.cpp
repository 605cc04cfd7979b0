#include "protocol/ws_frames.hpp"

#include <fmt/format.h>

#include "protocol/answers.hpp"
#include "protocol/concatenate.hpp"
#include "protocol/fields.hpp"
#include "protocol/json_text.hpp"
#include "protocol/json_writer.hpp"

namespace ramen::ws {
namespace {

/// RFC 6455, section 5.2: of a final, unmasked frame.
class Header {
 public:
  Header(Opcode opcode, std::size_t size, bool is_deflated = false) {
    const unsigned length_bytes = size < 126 ? 0 : size <= 0xFFFF ? 2 : 8;
    bytes_[0] = static_cast<char>((is_deflated ? 0xC0U : 0x80U) | static_cast<unsigned>(opcode));
    bytes_[1] = static_cast<char>(length_bytes == 0 ? size : length_bytes == 2 ? 126 : 127);
    for (unsigned i = length_bytes; i-- > 0;) bytes_[size_++] = static_cast<char>(size >> (8 * i));
  }

  explicit operator std::string_view() const { return {bytes_.data(), size_}; }

 private:
  std::array<char, 10> bytes_{};
  std::size_t size_ = 2;
};

constexpr std::string_view seq_opening = R"({"seq":)";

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

std::string read_ref(std::string_view text, const Limits& limits) {
  constexpr std::size_t most_bytes = 64;
  JsonReader reader(text, limits);
  std::string ref;
  if (reader.peek() != JsonReader::Kind::object) return ref;
  reader.read_object([&](std::string_view key) {
    const auto kind = reader.peek();
    std::string value;
    reader.copy_value(value);
    if (key != "ref" || kind == JsonReader::Kind::null) return;
    if ((kind != JsonReader::Kind::number && kind != JsonReader::Kind::string) || value.size() > most_bytes + 2)
      throw invalid("ref", "ref must be a number, or a string of up to {} bytes", most_bytes);
    ref = std::move(value);
  });
  return ref;
}

/// Gives false for a field that only goes with a command.
bool read_command_field(JsonReader& reader, std::string_view key, const Limits& limits, DeviceCommand& command) {
  using Kind = DeviceCommand::Kind;
  if (key == "ack") {
    if (reader.peek() != JsonReader::Kind::number) throw invalid("seq", "ack must be a number");
    command.seq = parse_seq("ack", reader.read_number());
  } else if (key == "subscribe" || key == "unsubscribe") {
    command.kind = key == "subscribe" ? Kind::subscribe : Kind::unsubscribe;
    command.topic = read_subscription(reader, key, limits);
  } else if (key == "token") {
    command.kind = Kind::token;
    command.token = reader.read_string("token");
  } else if (key == "publish") {
    if (reader.peek() != JsonReader::Kind::object)
      throw invalid("publish", "publish must be one message, as an object");
    command.kind = Kind::publish;
    reader.copy_value(command.message);
  } else if (key == "replay") {
    if (!reader.skip_null()) command.replay = parse_replay(reader.read_string("replay"));
    return false;
  } else if (key == "ref") {
    std::string passed_over;
    reader.copy_value(passed_over);
    return false;
  } else {
    throw unknown_field(key, "ack, subscribe, unsubscribe, token, publish, replay and ref");
  }
  return true;
}

std::string frame_with_ref(std::string object, std::string_view ref) {
  if (!ref.empty()) add_raw_member(object, "ref", ref);
  return frame(object);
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
  if (delivery.seq == 0) {
    const auto json = delivery.message->json();
    return concatenate(out, Header(Opcode::text, json.size()), json);
  }
  // By hand, since it runs for every delivery: nlohmann_json leaves a third of the fan-out rate (docs/performance.md).
  const fmt::format_int seq(delivery.seq);
  const auto json = delivery.message->json();
  const Header header(Opcode::text, seq_opening.size() + seq.size() + json.size());
  concatenate(out, header, seq_opening, digits_of(seq), ",", json.substr(1));
}

void append_deflated(std::string& out, const Delivery& delivery, const Deflated& rest, Mark mark) {
  std::string opening;
  delivery.seq == 0 ? concatenate(opening, "{")
                    : concatenate(opening, seq_opening, digits_of(fmt::format_int(delivery.seq)), ",");
  make_stored_blocks(opening, 0);
  const auto blocks = without_tail(rest.blocks);
  const Header header(mark == Mark::binary ? Opcode::binary : Opcode::text, opening.size() + blocks.size(),
                      mark == Mark::extension);
  concatenate(out, header, opening, blocks);
}

std::string_view payload_of(std::string_view frame) {
  return frame.substr(frame[1] == 127 ? 10 : frame[1] == 126 ? 4 : 2);
}

std::string deflated_frame(std::string_view frame, const Deflated& payload) {
  const auto opcode = static_cast<Opcode>(static_cast<unsigned char>(frame[0]) & 0xFU);
  const auto blocks = without_tail(payload.blocks);
  std::string out;
  concatenate(out, Header(opcode, blocks.size(), true), blocks);
  return out;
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

std::string error(const Error& error, std::string_view ref) {
  OrderedJson event{{"event", "error"}, {"code", error.code}, {"message", error.message}};
  if (error.is_retryable()) event["retry_ms"] = std::chrono::milliseconds(error.retry_after).count();
  return frame_with_ref(json_text(event), ref);
}

std::string answer(const CommandAnswer& answer, std::string_view ref) {
  if (const auto* renewed = std::get_if<Renewed>(&answer))
    return frame_with_ref(token_answer(renewed->expires_at), ref);
  if (const auto* published = std::get_if<Published>(&answer))
    return frame_with_ref(json_text({{"event", "published"}, {"id", published->id.text()}}), ref);
  const auto* topics = std::get_if<DeviceTopics>(&answer);
  return topics ? frame_with_ref(json_text(with_topics({{"event", "topics"}}, *topics)), ref) : "";
}

DeviceCommand parse_command(std::string_view text, const Limits& limits, std::string* ref) {
  if (ref && text.find(R"("ref")") != text.npos) *ref = read_ref(text, limits);
  JsonReader reader(text, limits);
  DeviceCommand command;
  int count = 0;
  if (reader.peek() == JsonReader::Kind::object) {
    reader.read_object(
        [&](std::string_view key) { count += read_command_field(reader, key, limits, command) ? 1 : 0; });
    reader.finish();
  }
  if (count != 1)
    throw invalid("command", "a frame must be an object with one of ack, subscribe, unsubscribe, token and publish");
  return command;
}

}  // namespace ramen::ws
