#include <doctest/doctest.h>

#include "core/notes.hpp"
#include "core/retained_reading.hpp"
#include "messages.hpp"

namespace ramen::test {
namespace {

using namespace std::chrono_literals;

struct RetainedFixture {
  MessageId publish(const Sample& sample, bool retain = true) {
    const auto message = sample.make(++position, now += 1ms);
    message->id = ids.next(now);
    message->retain = retain;
    topics.apply(message, now);
    return message->id;
  }

  MessageId publish(const std::string& topic, const std::string& label) {
    return publish({.label = label, .topic = topic});
  }

  std::string gain(const Gain& gain) {
    topics.expire(now);
    const Retained retained = retained_for(topics.read(gain.topic, limits.mailbox_messages), gain, limits, now);
    std::string words(name_of(retained.gap));
    for (const auto& message : retained.messages) append_word(words, message->json());
    return words;
  }

  std::string replay(const std::string& topic, std::optional<MessageId> after = {}) {
    return gain({topic, {}, Replay{after}});
  }

  Limits limits;
  RetainedTopics topics{3};
  IdSource ids{1};
  Time now = start;
  Position position = 0;
};

TEST_CASE_FIXTURE(RetainedFixture, "retained: a gain has what is at and below its topic, less what the device had") {
  publish("a/b", "1");
  publish("a", "2");
  publish("ab", "3");
  publish("a/c/d", "4");
  CHECK(gain({"a"}) == "1 2 4");
  CHECK(gain({"a/c"}) == "4");
  CHECK(gain({"a", TopicSet({"a/c"})}) == "1 2");
}

TEST_CASE_FIXTURE(RetainedFixture, "retained: any message with its key replaces one, and a note withdraws one") {
  publish({.label = "old", .topic = "a", .dedup_key = "k"});
  publish({.label = "new", .topic = "a", .dedup_key = "k"});
  const MessageId other = publish({.label = "other", .topic = "a/b", .dedup_key = "k"});
  CHECK(replay("a") == "new other");
  publish({.label = "passing", .topic = "a", .dedup_key = "k"}, false);
  CHECK(replay("a") == "other");
  topics.apply(make_note(MessageKind::withdrawal, other, "a/b", 0, now), now);
  CHECK(replay("a").empty());
  CHECK(topics.footprint() == 0);
}

TEST_CASE_FIXTURE(RetainedFixture, "retained: only a replay that reaches back to a loss has a gap") {
  std::vector<MessageId> sent;
  for (const char* label : {"1", "2", "3", "4", "5"}) sent.push_back(publish("a/b", label));
  CHECK(gain({"a/b"}) == "3 4 5");
  CHECK(replay("a") == "overflow 3 4 5");
  CHECK(replay("a/b", sent[0]) == "overflow 3 4 5");
  CHECK(replay("a/b", sent[1]) == "3 4 5");
  CHECK(replay("a/b", sent[3]) == "5");
  CHECK(replay("a/b", MessageId{1, 2}) == "overflow 3 4 5");
}

TEST_CASE_FIXTURE(RetainedFixture, "retained: only the default TTL makes a gap, which is forgotten after an hour") {
  publish({.label = "given", .ttl = 1s, .topic = "given"});
  const MessageId id = publish({.label = "usual", .topic = "usual", .has_default_ttl = true});
  now += default_ttl;
  CHECK(replay("given").empty());
  CHECK(replay("usual") == "expired");
  CHECK(replay("usual", id).empty());
  now += loss_memory;
  CHECK(replay("usual").empty());
  CHECK(replay("usual", id) == "expired");
  CHECK(topics.footprint() == 0);
}

TEST_CASE_FIXTURE(RetainedFixture,
                  "retained: a wide gain keeps what a mailbox would, and reads no more than three hold") {
  limits.mailbox_messages = 3;
  publish({.label = "high", .priority = Priority::high, .topic = "a/high"});
  for (int i = 0; i < 100; ++i) publish("a/" + std::to_string(i), std::to_string(i));
  publish({.label = "low", .priority = Priority::low, .topic = "a/low"});
  CHECK(gain({"a"}) == "overflow high 98 99");
  CHECK(topics.read("a", limits.mailbox_messages).messages.size() == 5);
}

TEST_CASE_FIXTURE(RetainedFixture, "retained: clients' messages push out none of a backend's, on its topic or above") {
  limits.mailbox_messages = 3;
  publish({.label = "status", .priority = Priority::low, .topic = "a/b"});
  publish("a/c", "other");
  for (const char* label : {"1", "2", "3", "4"}) {
    const auto message = Sample{.label = label, .topic = "a/b"}.make(++position, now);
    message->retain = message->is_clients = true;
    topics.apply(message, now);
  }
  CHECK(gain({"a/b"}) == "overflow status 3 4");
  CHECK(gain({"a"}) == "overflow status other 4");
}

}  // namespace
}  // namespace ramen::test
