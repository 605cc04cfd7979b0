#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/delivery.hpp"
#include "core/limits.hpp"

namespace ramen::test {

/// 2026-01-02 15:04:05 UTC.
inline constexpr Time start{std::chrono::seconds(1'767'366'245)};

/// A message for tests of `core`, which never reads the JSON: a label stands in for it.
struct Sample {
  std::string label;
  Priority priority = Priority::medium;
  Duration ttl = default_ttl;
  std::string topic = {};
  std::string dedup_key = {};
  std::string device = {};
  std::string app = {};
  std::string trail = {};
  std::uint64_t id_time = 0;
  bool has_default_ttl = false;
  bool receipt = false;
  bool once = false;
  Duration fallback_after = {};

  std::shared_ptr<Message> make(Position position, Time now) const {
    auto message = std::make_shared<Message>(MessageTexts{label, label, topic, dedup_key, device, app, trail});
    message->id = {id_time, position};
    message->position = position;
    message->published_at = now;
    message->expires_at = now + ttl;
    message->priority = priority;
    message->has_default_ttl = has_default_ttl;
    message->receipt = receipt;
    message->once = once;
    message->fallback_after = fallback_after;
    return message;
  }
};

inline void append_word(std::string& words, std::string_view word) {
  if (!words.empty() && !word.empty()) words += ' ';
  words += word;
}

/// As in `3:label`, `4:gap/overflow`, `5:withdrawn/POSITION` or `topics`; empty for nothing.
inline std::string describe(const std::optional<Delivery>& delivery) {
  if (!delivery) return {};
  if (delivery->new_topics) return "topics";
  if (delivery->withdrawn)
    return std::to_string(delivery->seq) + ":withdrawn/" + std::to_string(delivery->withdrawn->low);
  const auto text = delivery->message ? delivery->message->json() : name_of(delivery->gap);
  return std::to_string(delivery->seq).append(delivery->message ? ":" : ":gap/").append(text);
}

/// Describes all that `take` gives.
template <class Take>
std::string describe_all(Take take) {
  std::string words;
  while (const auto delivery = take()) append_word(words, describe(delivery));
  return words;
}

}  // namespace ramen::test
