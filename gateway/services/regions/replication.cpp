#include "gateway/services/regions/replication.hpp"

#include <algorithm>

#include "core/idempotency.hpp"
#include "core/internal_users.hpp"
#include "protocol/base64.hpp"
#include "protocol/forward_json.hpp"
#include "protocol/json_text.hpp"
#include "protocol/message_json.hpp"
#include "protocol/token_key.hpp"

namespace ramen {
namespace {

bool is_replicated(const Publication& publication) {
  return publication.message->priority == Priority::high && !publication.users.empty() && !is_for_queue(publication);
}

}  // namespace

std::optional<Publication> copy_for_regions(const Publication& publication, const std::vector<std::string>& urls) {
  if (!is_replicated(publication)) return std::nullopt;
  const Message& message = *publication.message;
  if (message.is_volatile) {
    throw invalid(
        "volatile",
        "a user's message of priority high is stored for the other regions (--replicate-to), and so cannot be "
        "volatile");
  }
  MessageDraft draft;
  draft.payload = {forward_json(publication)};
  draft.priority = Priority::high;
  draft.ttl = message.expires_at - message.published_at;
  draft.has_default_ttl = false;
  Publication wrapped{make_message(draft, message.id, message.published_at), {}, {}};
  for (const auto& url : urls) wrapped.users.push_back(region_queue(url));
  std::ranges::sort(wrapped.users);
  wrapped.users.erase(std::unique(wrapped.users.begin(), wrapped.users.end()), wrapped.users.end());
  // A retried publish gets a new id, so the copy needs an idempotency key too, or it would be forwarded twice.
  if (!publication.idempotency_key.empty()) {
    wrapped.idempotency_key = encode_base64(sha256(user_key_scope(publication, json_strings(publication.users))));
  }
  return wrapped;
}

std::string_view region_url(std::string_view url) {
  return url.substr(0, url.find_last_not_of('/') + 1);
}

std::string region_queue(std::string_view url) {
  return queue_user("region:" + encode_base64url(sha256(region_url(url))));
}

}  // namespace ramen
