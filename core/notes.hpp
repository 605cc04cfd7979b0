#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "core/message.hpp"
#include "core/text.hpp"
#include "core/topic.hpp"

namespace ramen {

// A note goes the way of the mail that it is about, and so reaches that mail's logs and readers after it, on every
// gateway and in every replay. No device is sent one, and no log keeps one: the mail's own entry remembers it.

/// `position` is the mail's, or 0 if that is not known. It only spares a search.
inline std::shared_ptr<Message> make_note(MessageKind kind, MessageId id, std::string_view topic, Position position,
                                          Time now) {
  const std::string place = position == 0 ? "" : std::to_string(position);
  auto note = std::make_shared<Message>(MessageTexts{.json = {}, .type = place, .topic = topic});
  note->kind = kind;
  note->id = id;
  note->priority = Priority::high;
  note->published_at = now;
  note->expires_at = now + min_ttl;
  return note;
}

/// What a user's other devices and logs must hear when one device acknowledges `message`. Null if nothing.
inline std::shared_ptr<Message> note_of_ack(const Message& message, Time now) {
  if (!message.once && !message.has_fallback()) return nullptr;
  return make_note(message.once ? MessageKind::withdrawal : MessageKind::ack, message.id, {}, message.position, now);
}

/// The type of a chat room's messages on its topic.
inline constexpr std::string_view post_type = "chat.message";

inline bool is_post(const Message& message) {
  return message.type() == post_type && room_of(message.topic());
}

/// A withdrawal with no id is about all the posts on its topic.
inline bool clears_room(const Message& note) {
  return note.id == MessageId();
}

inline bool is_withdrawn_by(const Message& note, const Message& message) {
  return clears_room(note) ? message.topic() == note.topic() && is_post(message) : message.id == note.id;
}

inline Position noted_position(const Message& note) {
  return parse_unsigned(note.type()).value_or(0);
}

/// The ids that some notes withdraw, sorted. A mailbox is searched once for all of them.
std::vector<MessageId> withdrawn_by(const auto& notes) {
  std::vector<MessageId> ids;
  for (const auto& note : notes) {
    if (note->kind == MessageKind::withdrawal) ids.push_back(note->id);
  }
  std::ranges::sort(ids);
  return ids;
}

inline bool are_notes(const std::vector<Publication>& publications) {
  return !publications.empty() && publications.front().message->is_note();
}

}  // namespace ramen
