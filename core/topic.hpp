#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/limits.hpp"

namespace ramen {

// A topic is its tokens joined by '/'.

inline constexpr std::string_view root_topic = "*";

/// A notice, which no device is sent: messages at or below the topic in its dedup key were lost on their way here.
/// The subscribers that they may have been for get a gap, and relays get the notice.
inline constexpr std::string_view loss_topic = "$relay/loss";

/// Covers every chat room's.
inline constexpr std::string_view rooms_topic = "chat";

inline std::string chat_topic(std::string_view room) {
  return std::string(rooms_topic).append("/").append(room);
}

/// The room whose topic this is, if it is one's.
std::optional<std::string_view> room_of(std::string_view topic);

/// Where it is told who comes to `topic`, and who leaves.
std::string presence_topic(std::string_view topic);

/// The inverse of that. Any other topic is given as it is.
std::string_view subject_of_presence(std::string_view topic);

/// With any room's name in it composed, so that it is the same however it was typed. Check it afterwards.
std::string normal_topic(std::string topic);

/// Whether it is one of the gateway's own, which the root does not cover.
inline bool is_reserved(std::string_view topic) {
  return topic.starts_with('$');
}

/// Whether a subscription to `held` gets what is published on `topic`.
bool covers(std::string_view held, std::string_view topic);

/// Whether some message is for the subscribers of both.
inline bool overlap(std::string_view a, std::string_view b) {
  return covers(a, b) || covers(b, a);
}

/// The topics whose subscribers get what is published on `topic`. None, for no topic.
std::vector<std::string_view> covering_topics(std::string_view topic);

/// Throws unless `token` can be one token of a topic. `field` names it in the error.
void check_token(std::string_view field, std::string_view token, const Limits& limits);

/// Throws unless `topic` is well formed.
void check_topic(std::string_view topic, const Limits& limits);

/// Whether it has several tokens, and one of them is a wildcard in other systems: `*`, `#` or `+`.
bool looks_like_pattern(std::string_view topic);

/// Throws unless `topic` can be subscribed to. A pattern cannot: it would silently get nothing.
void check_subscription(std::string_view topic, const Limits& limits);

/// Throws unless a backend can publish on `topic`.
void check_publish_topic(std::string_view topic, const Limits& limits);

/// A subscriber's topics: sorted, and none covers another.
class TopicSet {
 public:
  TopicSet() = default;

  /// `list` must have come from `list()`.
  explicit TopicSet(std::vector<std::string> list) : topics_(std::move(list)) {}

  /// Replaces the topics below it. Changes nothing if it is covered already.
  void add(std::string_view topic);

  /// Removes it and the topics below it.
  void remove(std::string_view topic);

  /// Whether it has just that topic, and not only one that covers it.
  bool has(std::string_view topic) const;

  bool covers(std::string_view topic) const;

  /// As a right: whether it covers the topic, or the one whose presence that tells of.
  bool allows(std::string_view topic) const { return covers(topic) || covers(subject_of_presence(topic)); }
  const std::vector<std::string>& list() const { return topics_; }

  /// Throws if one device may not hold this many.
  void check_size(const Limits& limits) const;

  bool operator==(const TopicSet&) const = default;

 private:
  std::vector<std::string> topics_;
};

}  // namespace ramen
