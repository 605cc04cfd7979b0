#include "core/topic.hpp"

#include <set>

#include "core/topic_index.hpp"
#include "dice.hpp"
#include "refusal.hpp"

namespace ramen::test {
namespace {

using Topics = std::vector<std::string>;

TEST_CASE("topic: a subscription covers whole tokens, and the root leaves out the gateway's own") {
  for (const char* held : {"*", "a", "a/b", "a/b/c"}) CHECK(covers(held, "a/b/c"));
  for (const char* held : {"A", "a/c", "a/b/c/d", "a/*", "b"}) CHECK_FALSE(covers(held, "a/b/c"));
  CHECK_FALSE(covers("a", "ab"));
  CHECK_FALSE(covers("*", "$events/acked"));
  CHECK(covers("$events", "$events/acked"));
  CHECK(covers("*", "a/$b"));
}

TEST_CASE("topic: each topic that covers another is listed once") {
  using Views = std::vector<std::string_view>;
  CHECK(covering_topics("a/b/c") == Views{"*", "a", "a/b", "a/b/c"});
  CHECK(covering_topics("$events/acked") == Views{"$events", "$events/acked"});
  CHECK(covering_topics("*") == Views{"*"});
  CHECK(covering_topics("").empty());
}

TEST_CASE("topic: checks") {
  const Limits limits;
  const auto subscribe = [&](const std::string& topic) { return refusal([&] { check_topic(topic, limits); }); };
  const auto publish = [&](const std::string& topic) { return refusal([&] { check_publish_topic(topic, limits); }); };
  for (const char* topic : {"a", "채팅/방 1", "a/*", "a/$b", "a/b/c/d/e/f/g/h/i/j/k/l/m/n/o/p"}) {
    CHECK(subscribe(topic) == "accepted");
    CHECK(publish(topic) == "accepted");
  }
  for (const char* topic : {"*", "$events", "$events/acked"}) {
    CHECK(subscribe(topic) == "accepted");
    CHECK(publish(topic).starts_with("400 invalid_topic: topic \""));
  }
  for (const char* topic : {"/", "/a", "a/", "a//b"}) {
    CHECK(subscribe(topic) == fmt::format("400 invalid_topic: topic \"{}\" has an empty token", topic));
  }
  CHECK(subscribe("") == "400 invalid_topic: topic is empty");
  CHECK(subscribe("a/\xFF") == "400 invalid_topic: topic is not UTF-8");
  CHECK(subscribe("a/b/c/d/e/f/g/h/i/j/k/l/m/n/o/p/q") ==
        "400 invalid_topic: topic has 17 tokens; the most is 16 (--max-topic-tokens)");
  CHECK(subscribe("a/" + std::string(256, 'x')) == "accepted");
  CHECK(subscribe("a/" + std::string(257, 'x')) ==
        "400 invalid_topic: topic has a token of 257 bytes; the most is 256 (--max-name-bytes)");
  CHECK(refusal([&] { check_token("chat_id", "a/b", limits); }) ==
        R"(400 invalid_chat_id: chat_id token "a/b" holds a '/', which separates tokens)");
}

TEST_CASE("topic: a set keeps only the widest, sorted") {
  TopicSet topics;
  for (const char* topic : {"b", "a/x", "a/y", "a.b", "$events"}) topics.add(topic);
  topics.add("b/below");
  topics.remove("b/below");
  CHECK(topics.list() == Topics{"$events", "a.b", "a/x", "a/y", "b"});
  topics.add("a");
  CHECK(topics.list() == Topics{"$events", "a", "a.b", "b"});
  topics.add("*");
  CHECK(topics.list() == Topics{"$events", "*"});
  topics.remove("*");
  CHECK(topics.list() == Topics{"$events"});
}

/// A topic as the contract has it: a list of tokens, of which the root has none.
using Tokens = std::vector<std::string_view>;

bool model_covers(const Tokens& held, const Tokens& topic) {
  if (held.empty()) return topic.empty() || topic[0][0] != '$';
  return held.size() <= topic.size() && std::equal(held.begin(), held.end(), topic.begin());
}

std::string written(const Tokens& tokens) {
  std::string topic;
  for (const auto token : tokens) topic.append(topic.empty() ? "" : "/").append(token);
  return tokens.empty() ? "*" : topic;
}

/// Few tokens, so that topics meet; some begin with others, and sort on either side of '/'.
Tokens some_tokens(Dice& dice) {
  Tokens tokens(1 + dice.below(3));
  for (auto& token : tokens) token = dice.pick(std::array{"a", "a", "a", "ab", "a.", "$", "*"});
  return tokens == Tokens{"*"} ? Tokens() : tokens;
}

struct Subscriber {
  bool covers(const Tokens& topic) const {
    return std::ranges::any_of(model, [&](const Tokens& held) { return model_covers(held, topic); });
  }

  void change(const Tokens& topic, bool add) {
    if (add) {
      topics.add(written(topic));
      if (covers(topic)) return;
    } else {
      topics.remove(written(topic));
    }
    std::erase_if(model, [&](const Tokens& held) { return model_covers(topic, held); });
    if (add) model.push_back(topic);
  }

  Topics model_list() const {
    Topics list;
    for (const auto& held : model) list.push_back(written(held));
    std::ranges::sort(list);
    return list;
  }

  TopicSet topics;
  std::vector<Tokens> model;
  int matches = 0;
};

std::size_t count_prefixes(const std::vector<Subscriber>& subscribers) {
  std::set<Tokens> prefixes;
  for (const auto& subscriber : subscribers) {
    for (const auto& held : subscriber.model) {
      for (auto end = held.end(); end != held.begin(); --end) prefixes.emplace(held.begin(), end);
    }
  }
  return prefixes.size();
}

TEST_CASE("topic: the set and the index agree with a naive model") {
  INFO("RAMEN_TEST_SEED=", seed());
  Dice dice;
  std::vector<Subscriber> subscribers(6);
  TopicIndex<Subscriber> index;
  for (int step = 0; step < 3000; ++step) {
    CAPTURE(step);
    Subscriber& changed = subscribers[dice.below(subscribers.size())];
    if (dice.one_in(8)) {
      index.remove(changed);
      changed = {};
    } else {
      const bool add = !dice.one_in(3);
      changed.change(some_tokens(dice), add);
      index.assign(changed, changed.topics);
    }
    REQUIRE(changed.topics.list() == changed.model_list());
    REQUIRE(index.node_count() == count_prefixes(subscribers));

    const Tokens topic = some_tokens(dice);
    if (topic.empty()) continue;
    index.match(written(topic), [](Subscriber& subscriber) { ++subscriber.matches; });
    for (auto& subscriber : subscribers) {
      REQUIRE(std::exchange(subscriber.matches, 0) == (subscriber.covers(topic) ? 1 : 0));
      REQUIRE(subscriber.topics.covers(written(topic)) == subscriber.covers(topic));
    }
  }
}

}  // namespace
}  // namespace ramen::test
