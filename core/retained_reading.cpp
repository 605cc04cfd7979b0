#include "core/retained_reading.hpp"

#include <algorithm>

namespace ramen {
namespace {

/// Tells what comes after the message that a replay names.
class ReplayStart {
 public:
  ReplayStart(const RetainedView& view, const std::optional<MessageId>& after, Time now) {
    if (!after) return;
    const auto found = std::ranges::find(view.messages, *after, &Message::id);
    if (found != view.messages.end()) {
      position_ = (*found)->position;
      return;
    }
    // What was lost since a recent one is still known. A publisher's clock may be a little ahead.
    const auto time = after->time();
    is_lost_ = !time || *time < now - loss_memory || *time > now + std::chrono::minutes(1);
    if (!is_lost_) id_ = after;
  }

  bool precedes(const Reach& reach) const { return id_ ? reach.id > *id_ : reach.position > position_; }

  /// Nothing says what has come and gone since.
  bool is_lost() const { return is_lost_; }

 private:
  Position position_ = 0;
  std::optional<MessageId> id_;  ///< Of one that is not retained, and is placed by its time.
  bool is_lost_ = false;
};

Retained select(RetainedView view, const Gain& gain, Time now) {
  const ReplayStart start(view, gain.replay ? gain.replay->after : std::nullopt, now);
  Retained retained;
  for (auto& message : view.messages) {
    const Reach reach{message->position, message->id};
    if (!start.precedes(reach) || message->priority > gain.lowest || gain.had.covers(message->topic())) continue;
    if (message->expires_at > now) {
      retained.messages.push_back(std::move(message));
    } else if (message->has_default_ttl) {
      view.losses.expired.extend(reach);
    }
  }
  if (gain.replay && (start.is_lost() || start.precedes(view.losses.expired))) retained.gap = Gap::expired;
  if (start.precedes(view.left_out) || (gain.replay && start.precedes(view.losses.overflowed)))
    retained.gap = Gap::overflow;
  return retained;
}

/// Clients' go first, and then as a mailbox overflows: the oldest of the lowest priority.
void shrink(Retained& retained, std::size_t most_messages, std::size_t most_bytes) {
  std::size_t count = retained.messages.size();
  std::size_t bytes = 0;
  for (const auto& message : retained.messages) bytes += message->size();
  for (std::size_t rank = priority_names.size() + 1; rank-- > 0;) {
    for (auto& message : retained.messages) {
      if (count <= most_messages && bytes <= most_bytes) break;
      if (!message || retained_rank(*message) != rank) continue;
      --count;
      bytes -= std::exchange(message, nullptr)->size();
    }
  }
  if (std::erase(retained.messages, nullptr) > 0) retained.gap = Gap::overflow;
}

}  // namespace

Retained retained_for(RetainedView view, const Gain& gain, const Limits& limits, Time now) {
  Retained retained = select(std::move(view), gain, now);
  shrink(retained, limits.mailbox_messages, limits.mailbox_bytes);
  return retained;
}

Retained retained_for(RetainedView view, const RetainedQuery& query, const Limits& limits, Time now) {
  constexpr std::size_t page_bytes = mib;
  Retained page = select(std::move(view), {query.topic, {}, Replay{query.after}}, now);
  shrink(page, most_retained_below(limits), std::numeric_limits<std::size_t>::max());
  std::size_t count = 0;
  for (std::size_t bytes = 0; count < std::min(query.limit, page.messages.size()) && bytes < page_bytes; ++count)
    bytes += page.messages[count]->size();
  page.has_more = count < page.messages.size();
  page.messages.resize(count);
  return page;
}

void add_payloads(Retained& page, const std::vector<std::shared_ptr<const Message>>& whole) {
  const std::size_t asked = std::exchange(page.messages, whole).size();
  std::erase(page.messages, nullptr);
  if (page.messages.size() < asked && page.gap == Gap::none) page.gap = Gap::overflow;
}

}  // namespace ramen
