#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/limits.hpp"
#include "core/message.hpp"
#include "protocol/client_publishing.hpp"
#include "protocol/message_types.hpp"

namespace ramen {

struct PublishRequest {
  std::vector<Publication> publications;
  bool is_array = false;
};

/// What a request is held to, besides the limits. Either may be null.
struct PublishRules {
  const MessageTypes* types = nullptr;
  const PublishingClient* client = nullptr;
};

/// Reads the body of `POST /ramen/publish`. Throws `Error` if any part of it is wrong.
PublishRequest parse_publish_request(std::string_view body, const Limits& limits, IdSource& ids, Time now,
                                     PublishRules rules = {});

/// Reads the body of `POST /ramen/forward`, whose messages also have an `id`, and may have `ttl_ms` and `trail`.
std::vector<Publication> parse_forward_request(std::string_view body, const Limits& limits, Time now);

/// `{"id":…}`, or for an array `{"ids":[…]}`.
std::string publish_answer(const std::vector<MessageId>& ids, bool is_array);

}  // namespace ramen
