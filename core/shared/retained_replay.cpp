#include "core/shared/retained_replay.hpp"

#include <set>

namespace ramen::shared {

RetainedView replay_retained(std::string_view topic, const UserState& saved, const Entries& entries,
                             const Limits& limits, Time now) {
  if (topic == root_topic) return {};
  RetainedTopics topics(limits.topic_messages);
  for (const auto& message : entries) {
    if (!RetainedTopics::is_concerned_by(*message)) continue;
    if (message->position <= saved.as_of && (!saved.retained || !saved.retained->has(message->position))) continue;
    topics.expire(std::min(message->published_at, now));
    topics.apply(message, message->published_at);
  }
  topics.expire(now);
  RetainedView view = topics.read(topic, most_retained_below(limits));
  if (!saved.retained) return view;
  view.losses.extend(saved.retained->losses);
  if (saved.retained->left_out_until > now) view.left_out.extend(saved.retained->left_out);
  return view;
}

std::optional<RetainedState> tidy_retained(std::string_view topic, const UserState& saved, const Entries& entries,
                                           const Limits& limits, Time now) {
  const RetainedView view = replay_retained(topic, saved, entries, limits, now);
  RetainedState state = saved.retained.value_or(RetainedState());
  state.members.clear();
  for (const auto& message : view.messages) state.members.push_back(message->position);
  state.losses = view.losses;
  state.left_out = view.left_out;
  for (const auto& message : entries) {
    const bool was_kept = message->position > saved.as_of || (saved.retained && saved.retained->has(message->position));
    if (!message->retain || !was_kept) continue;
    state.forgotten_at = now + loss_memory;
    if (message->position <= view.left_out.position)
      state.left_out_until = std::max(state.left_out_until, message->expires_at);
  }
  if (state.losses.is_empty()) state.forgotten_at = {};
  state.forgotten_at = std::max(state.forgotten_at, state.left_out_until);
  if (state.members.empty() && state.forgotten_at <= now) return std::nullopt;
  return state;
}

void leave_out_coming(Entries& messages, const HeldLog& held, Time now) {
  std::set<MessageId> come;
  std::set<MessageId> withdrawn;
  for (const auto& message : *held.entries) {
    // A note has the id of what it withdraws.
    (message->is_note() || is_withdrawn(*held.saved, message->position) ? withdrawn : come).insert(message->id);
  }
  const Position overflowed =
      held.saved->logs.empty() ? 0 : std::ranges::max(held.saved->logs.front().marks.overflowed);
  // Both margins allow for the publisher's clock. In doubt a message is replayed, as a repeat is better than a hole.
  const Time recent = std::max(held.since + std::chrono::seconds(1), now - HeldLog::reach / 2);
  std::erase_if(messages, [&](const auto& message) {
    return withdrawn.contains(message->id) ||
           (message->published_at > recent && message->position > overflowed && !come.contains(message->id));
  });
}

}  // namespace ramen::shared
