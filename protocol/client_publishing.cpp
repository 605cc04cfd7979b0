#include "protocol/client_publishing.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"

namespace ramen {

void check_client_message(const MessageDraft& draft, const PublishingClient& client) {
  if (draft.topic.empty())
    throw Error(Status::forbidden, "publish_forbidden", "a client may publish only to a topic, not to user or users");
  if (covers(rooms_topic, draft.topic)) {
    throw Error(Status::forbidden, "publish_forbidden",
                "topic {} is chat's, where a client may not publish; post to the room", excerpt(draft.topic));
  }
  if (!client.topics.covers(draft.topic)) {
    throw Error(Status::forbidden, "publish_forbidden", "the token's publish claim does not cover the topic {}",
                excerpt(draft.topic));
  }
  const auto refuse = [](std::string_view what) {
    throw Error(Status::forbidden, "field_forbidden", "{} is only for backends", what);
  };
  if (draft.priority == Priority::high) refuse("priority high");
  if (draft.receipt) refuse("receipt");
  if (draft.ttl > most_client_ttl) refuse("a ttl over 30 minutes");
}

void make_clients_own(MessageDraft& draft, Publication& publication, const PublishingClient& client) {
  draft.from = publication.client = client.user;
  draft.priority = std::max(draft.priority, Priority::medium);
  draft.ttl = std::min(draft.ttl, most_client_ttl);
  for (std::string* key : {&draft.dedup_key, &publication.idempotency_key}) {
    if (!key->empty()) *key = "\x01" + joined_key({client.user, *key});
  }
}

}  // namespace ramen
