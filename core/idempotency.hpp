#pragma once

#include <string>
#include <string_view>

#include "core/chat.hpp"
#include "core/text.hpp"

/// A key is the same only for the same recipient. These name a key with its recipient; the names are stored.
namespace ramen {

/// What a key is charged, besides its texts.
inline constexpr std::size_t idempotency_key_bytes = 160;

inline std::string user_key_scope(const Publication& publication, std::string_view user) {
  return joined_key(
      {"user", user, publication.message->device(), publication.message->app(), publication.idempotency_key});
}

inline std::string topic_key_scope(const Publication& publication) {
  return joined_key({"topic", publication.message->topic(), publication.idempotency_key});
}

/// For a message with no key that `may_be_retried`, within one log. Its id may go to several addresses in turn.
inline std::string retry_scope(const Message& message) {
  return joined_key({message.id.text(), message.device(), message.app()});
}

inline std::string chat_key_scope(const ChatPost& post) {
  return joined_key({"chat", post.room, post.username, post.publication.idempotency_key});
}

}  // namespace ramen
