#pragma once

#include <string>
#include <string_view>

#include "core/limits.hpp"
#include "core/message.hpp"

/// The gateway's own parts receive as users do, and so get a mailbox's guarantees on every store. Their names are not
/// UTF-8, so no request can name them. They live on the first loop, and cause no events. The names are stored.
namespace ramen {

/// Work that the gateway has accepted and has yet to do. A queue's mailbox has the larger limits.
inline std::string queue_user(std::string_view name) {
  return "\xFF" + std::string(name);
}

/// What the relay with this identity has yet to take.
inline std::string relay_queue(std::string_view identity) {
  return queue_user("relay:").append(identity);
}

inline bool is_relay_queue(std::string_view user) {
  return user.starts_with("\xFFrelay:");
}

/// A subscriber that lasts as long as its connection.
inline std::string live_user(std::string_view name) {
  return "\xFE" + std::string(name);
}

inline bool is_queue(std::string_view user) {
  return user.starts_with('\xFF');
}

inline bool is_live_user(std::string_view user) {
  return user.starts_with('\xFE');
}

inline bool is_internal(std::string_view user) {
  return is_queue(user) || is_live_user(user);
}

inline bool is_for_queue(const Publication& publication) {
  return !publication.users.empty() && is_queue(publication.users.front());
}

inline bool counts_as_published(const Publication& publication) {
  return !is_for_queue(publication) && !publication.message->is_note();
}

inline Limits limits_of_queues(Limits limits) {
  limits.mailbox_messages = limits.queue_messages;
  limits.mailbox_bytes = limits.queue_bytes;
  return limits;
}

}  // namespace ramen
