#include "core/topic.hpp"

#include <algorithm>

#include "core/store_errors.hpp"
#include "core/text.hpp"

namespace ramen {
namespace {

constexpr std::string_view presence_root = "$presence";

bool is_wildcard(std::string_view token) {
  return token == "*" || token == "#" || token == "+";
}

}  // namespace

bool covers(std::string_view held, std::string_view topic) {
  if (held == root_topic) return !is_reserved(topic);
  return topic.starts_with(held) && (topic.size() == held.size() || topic[held.size()] == '/');
}

std::optional<std::string_view> room_of(std::string_view topic) {
  if (!covers(rooms_topic, topic) || topic.rfind('/') != rooms_topic.size()) return std::nullopt;
  return topic.substr(rooms_topic.size() + 1);
}

std::string presence_topic(std::string_view topic) {
  std::string whole(presence_root);
  return topic == root_topic ? whole : whole.append("/").append(topic);
}

std::string_view subject_of_presence(std::string_view topic) {
  if (!covers(presence_root, topic)) return topic;
  return topic == presence_root ? root_topic : topic.substr(presence_root.size() + 1);
}

std::string normal_topic(std::string topic) {
  const std::string_view subject = subject_of_presence(topic);
  if (subject == rooms_topic || !covers(rooms_topic, subject)) return topic;
  const std::string_view room = split(subject, '/')[1];
  return topic.replace(static_cast<std::size_t>(room.data() - topic.data()), room.size(), composed(room));
}

std::vector<std::string_view> covering_topics(std::string_view topic) {
  std::vector<std::string_view> topics;
  if (topic.empty()) return topics;
  if (!is_reserved(topic) && topic != root_topic) topics.push_back(root_topic);
  for (auto end = topic.find('/'); end != topic.npos; end = topic.find('/', end + 1))
    topics.push_back(topic.substr(0, end));
  topics.push_back(topic);
  return topics;
}

void check_token(std::string_view field, std::string_view token, const Limits& limits) {
  check_name(field, token, limits);
  if (token.find('/') != std::string_view::npos) {
    throw invalid(field, "{} token {} holds a '/', which separates tokens", field, excerpt(token));
  }
}

void check_topic(std::string_view topic, const Limits& limits) {
  if (topic.empty()) throw invalid("topic", "topic is empty");
  const auto tokens = static_cast<std::size_t>(std::ranges::count(topic, '/')) + 1;
  if (tokens > limits.topic_tokens) {
    throw invalid("topic", "topic has {} tokens; the most is {} (--max-topic-tokens)", tokens, limits.topic_tokens);
  }
  for (const auto token : split(topic, '/')) {
    if (token.empty()) throw invalid("topic", "topic {} has an empty token", excerpt(topic));
    check_listed_name("topic", "token", token, limits);
  }
}

bool looks_like_pattern(std::string_view topic) {
  const auto tokens = split(topic, '/');
  return tokens.size() > 1 && std::ranges::any_of(tokens, is_wildcard);
}

void check_subscription(std::string_view topic, const Limits& limits) {
  check_topic(topic, limits);
  if (!looks_like_pattern(topic)) return;
  const auto tokens = split(topic, '/');
  const auto start = static_cast<std::size_t>(std::ranges::find_if(tokens, is_wildcard)->data() - topic.data());
  throw invalid("topic", "topic {} is a pattern, and there are no wildcards: {} already covers all beneath it",
                excerpt(topic), excerpt(start == 0 ? root_topic : topic.substr(0, start - 1)));
}

void check_publish_topic(std::string_view topic, const Limits& limits) {
  check_topic(topic, limits);
  if (topic == root_topic) throw invalid("topic", "topic \"*\" is the root, which is only for subscribing");
  if (is_reserved(topic)) {
    throw invalid("topic", "topic {} begins with '$'; only the gateway publishes there", excerpt(topic));
  }
}

void TopicSet::add(std::string_view topic) {
  if (covers(topic)) return;
  remove(topic);
  topics_.emplace(std::lower_bound(topics_.begin(), topics_.end(), topic), topic);
}

void TopicSet::remove(std::string_view topic) {
  std::erase_if(topics_, [topic](const std::string& held) { return ramen::covers(topic, held); });
}

bool TopicSet::has(std::string_view topic) const {
  return std::binary_search(topics_.begin(), topics_.end(), topic);
}

bool TopicSet::covers(std::string_view topic) const {
  return std::ranges::any_of(topics_, [topic](const std::string& held) { return ramen::covers(held, topic); });
}

void TopicSet::check_size(const Limits& limits) const {
  if (topics_.size() > limits.subscriptions) throw too_many_subscriptions(topics_.size(), limits);
}

}  // namespace ramen
