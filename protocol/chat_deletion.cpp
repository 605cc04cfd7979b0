#include "protocol/chat_deletion.hpp"

#include "core/notes.hpp"
#include "protocol/chat_json.hpp"
#include "protocol/json_writer.hpp"
#include "protocol/message_json.hpp"

namespace ramen {
namespace {

constexpr std::string_view deletion_type = "chat.deleted";

/// `noted` is the post's id, or none.
ChatDeletion deletion_with(const std::string& room, MessageId noted, const OrderedJson& what, MessageId id, Time now) {
  return {room,
          {},
          {0, noted.derived("deleted"), json_text({{"deleted", what}})},
          {make_note(MessageKind::withdrawal, noted, chat_topic(room), 0, now), {}, {}},
          on_rooms_topic(room, deletion_type, json_text(what), id, now)};
}

}  // namespace

ChatDeletion deletion_of(const std::string& room, const ChatMessage& post, MessageId id, Time now) {
  const OrderedJson stored = OrderedJson::parse(post.json);
  ChatDeletion deletion = deletion_with(room, post.id, {{"message_id", post.id.text()}}, id, now);
  OrderedJson remains{{"deleted", true}, {"message_id", post.id.text()}, {"username", stored.value("username", "")}};
  add_unless_empty(remains, "client_id", stored.value("client_id", ""));
  remains.update({{"content", ""}, {"created_at", stored.value("created_at", "")}});
  deletion.remains = {post.index, post.id, json_text(remains)};
  return deletion;
}

ChatDeletion deletion_of(const std::string& room, MessageId id, Time now) {
  return deletion_with(room, {}, {{"room", room}}, id, now);
}

std::shared_ptr<Message> note_for_deletion(const Message& message, Time now) {
  if (message.type() != deletion_type || !room_of(message.topic())) return nullptr;
  const auto what = OrderedJson::parse(payload_in(message.json()).bytes, nullptr, false);
  if (what.contains("room")) return make_note(MessageKind::withdrawal, {}, message.topic(), 0, now);
  const auto named = what.find("message_id");
  if (named == what.end() || !named->is_string()) return nullptr;
  const auto id = MessageId::parse(named->get<std::string>());
  return id ? make_note(MessageKind::withdrawal, *id, message.topic(), 0, now) : nullptr;
}

}  // namespace ramen
