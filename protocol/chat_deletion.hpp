#pragma once

#include "core/chat.hpp"

namespace ramen {

// What deleting a post or a room leaves in the history, and tells devices. `ChatMessage::is_post` knows an entry of
// these by how its JSON begins.

/// `id` is for the message that tells devices of it.
ChatDeletion deletion_of(const std::string& room, const ChatMessage& post, MessageId id, Time now);
ChatDeletion deletion_of(const std::string& room, MessageId id, Time now);

/// For a relay, which is sent no notes: the one that goes with a `chat.deleted` message. Null for any other message.
std::shared_ptr<Message> note_for_deletion(const Message& message, Time now);

}  // namespace ramen
