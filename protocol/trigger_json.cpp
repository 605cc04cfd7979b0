#include "protocol/trigger_json.hpp"

#include "protocol/base64.hpp"
#include "protocol/json_reader.hpp"
#include "protocol/json_text.hpp"
#include "protocol/json_writer.hpp"
#include "protocol/message_json.hpp"

namespace ramen {
namespace {

using Kind = JsonReader::Kind;

/// An event's depth was checked when it was accepted, perhaps under another setting.
constexpr Limits any_depth{.json_depth = 2000};

class FieldReader {
 public:
  FieldReader(std::string_view event, const FieldPaths& paths) : reader_(event, any_depth), paths_(paths) {}

  EventFields read() {
    read_members("");
    reader_.finish();
    if (const auto topic = fields_.find("topic"); topic != fields_.end() && !topic->second.is_list) {
      for (std::size_t i = 0; const auto token : split(topic->second.values.front().text, '/')) {
        const std::string path = fmt::format("topic.{}", i++);
        if (paths_.has(path)) fields_[path] = {{{std::string(token)}}};
      }
    }
    return std::move(fields_);
  }

 private:
  void read_members(const std::string& prefix) {
    reader_.read_any_object([&](std::string_view key) {
      const std::string path = prefix + unquoted(key).value_or("");
      paths_.leads_to_any(path) ? void(read_value(path)) : void(read_scalar(false));
    });
  }

  /// Gives the value if it is a scalar.
  std::optional<EventField::Value> read_value(const std::string& path) {
    const Kind kind = reader_.peek();
    if (kind == Kind::object) read_members(path + '.');
    if (kind == Kind::array) read_items(path);
    if (kind == Kind::object || kind == Kind::array) return std::nullopt;
    auto value = read_scalar(true);
    if (value) fields_[path] = {{*value}};
    return value;
  }

  void read_items(const std::string& path) {
    EventField list{{}, true};
    const bool is_wanted = paths_.has(path);
    std::size_t index = 0;
    reader_.read_array([&] {
      const std::string item_path = fmt::format("{}.{}", path, index++);
      auto value = paths_.leads_to_any(item_path) ? read_value(item_path) : read_scalar(is_wanted);
      if (value && is_wanted) list.values.push_back(std::move(*value));
    });
    if (is_wanted) fields_[path] = std::move(list);
  }

  /// Passes over any other value.
  std::optional<EventField::Value> read_scalar(bool is_wanted) {
    const Kind kind = reader_.peek();
    written_.clear();
    reader_.copy_value(written_);
    if (!is_wanted) return std::nullopt;
    if (kind == Kind::number || kind == Kind::boolean) return EventField::Value{written_, kind == Kind::number};
    auto text = kind == Kind::string ? unquoted(written_) : std::nullopt;
    return text ? std::optional(EventField::Value{std::move(*text)}) : std::nullopt;
  }

  JsonReader reader_;
  const FieldPaths& paths_;
  EventFields fields_;
  std::string written_;
};

/// Bytes that are not text go under `NAME_base64`.
void add_entry_field(std::string& object, std::string_view name, std::string_view value, const Limits& limits) {
  if (!is_utf8(name)) throw invalid("entry", "the name of one of the entry's fields is not UTF-8");
  if (!is_utf8(value)) return add_raw_member(object, std::string(name) + "_base64", json_string(encode_base64(value)));
  const Payload payload = payload_from(value, limits);
  const bool is_nested = payload.is_json && (payload.bytes[0] == '{' || payload.bytes[0] == '[');
  add_raw_member(object, name, is_nested ? payload.bytes : json_string(value));
}

}  // namespace

EventFields read_event_fields(std::string_view event, const FieldPaths& paths) {
  return FieldReader(event, paths).read();
}

std::string stream_event(std::string_view entry_id,
                         const std::vector<std::pair<std::string_view, std::string_view>>& fields,
                         const Limits& limits) {
  const OrderedJson head{{"id", entry_id}};
  const bool is_only_data = fields.size() == 1 && fields.front().first == "data";
  std::string object = is_only_data ? json_text(head) : "{}";
  for (const auto& [name, value] : fields) add_entry_field(object, name, value, limits);
  return is_only_data ? object : json_text(head, {object});
}

std::string poll_event(MessageId id, std::string presence) {
  return json_text({{"id", id.text()}}, {std::move(presence)});
}

}  // namespace ramen
