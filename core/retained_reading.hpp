#pragma once

#include "core/limits.hpp"
#include "core/retained_topics.hpp"
#include "core/topic_changes.hpp"

namespace ramen {

// Which of a topic's retained messages a reader gets, and whether it is owed a gap.

struct RetainedQuery {
  std::string topic;
  std::optional<MessageId> after;
  std::size_t limit = 0;
};

struct Retained {
  std::vector<std::shared_ptr<const Message>> messages;  ///< In order.
  Gap gap = Gap::none;
  bool has_more = false;  ///< Only a page may have.
};

/// How many messages of each priority below a topic must be read to serve either of the following.
inline std::size_t most_retained_below(const Limits& limits) {
  return std::max(limits.topic_messages, limits.mailbox_messages);
}

/// No more than a mailbox holds.
Retained retained_for(RetainedView view, const Gain& gain, const Limits& limits, Time now);

/// A page of what a replay would send.
Retained retained_for(RetainedView view, const RetainedQuery& query, const Limits& limits, Time now);

/// Gives a page its payloads. `whole` has the messages that the store could still read, in order, and perhaps nulls.
void add_payloads(Retained& page, const std::vector<std::shared_ptr<const Message>>& whole);

}  // namespace ramen
