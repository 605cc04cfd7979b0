#pragma once

#include <string>

#include "core/topic.hpp"
#include "protocol/message_json.hpp"

namespace ramen {

/// A user who publishes, with a token or on a stream.
struct PublishingClient {
  std::string user;
  TopicSet topics;  ///< At or below which it may.
};

/// Throws a 403 unless a client may ask for this. `draft` has none of its type's defaults yet.
void check_client_message(const MessageDraft& draft, const PublishingClient& client);

/// Gives it `from`, lowers its type's defaults to what a client may have, and sets its keys apart from all others'.
void make_clients_own(MessageDraft& draft, Publication& publication, const PublishingClient& client);

}  // namespace ramen
