#include <doctest/doctest.h>

#include "gateway/services/queue/ack_window.hpp"
#include "gateway/services/queue/retrying_publisher.hpp"

namespace ramen::test {
namespace {

using Verdict = RetryingPublisher::Verdict;
using Texts = std::vector<std::string>;

TEST_CASE("ack window: the ack stops before the first unfinished message") {
  int finishes = 0;
  AckWindow window([&finishes] { ++finishes; });
  const Join first = window.add(3, 10);
  const Join second = window.add(4, 20);
  const Join third = window.add(9, 30);
  third.finish();
  CHECK(window.finished_seq() == 0);
  first.finish();
  CHECK(window.finished_seq() == 3);
  CHECK(window.size() == 1);
  CHECK(window.bytes() == 20);
  second.finish();
  CHECK(window.finished_seq() == 9);
  CHECK(finishes == 3);
}

TEST_CASE("ack window: work from an earlier connection acknowledges nothing") {
  AckWindow window([] {});
  const Join old = window.add(1, 10);
  window.clear();
  const Join again = window.add(1, 10);
  old.finish();
  CHECK(window.finished_seq() == 0);
  again.finish();
  CHECK(window.finished_seq() == 1);
}

/// A publisher whose messages are one letter each, and whose destination is `judge`.
struct Retrying {
  void push(std::string_view letter, Priority priority = Priority::medium, std::string_view dedup_key = "",
            Time expires_at = never) {
    const auto message = std::make_shared<Message>(MessageTexts{.json = letter, .dedup_key = dedup_key});
    message->priority = priority;
    message->expires_at = expires_at;
    publisher.push({message, {}, {}}, [this, letter](RetryingPublisher::Ending ending) {
      endings += std::string(letter) + "+!?"[static_cast<std::size_t>(ending)];
      if (publisher.size() == 1) loop.stop();
    });
  }

  void send(const std::vector<Publication>& batch, const std::function<void(Verdict)>& done) {
    std::string& letters = batches.emplace_back();
    for (const Publication& each : batch) {
      letters += each.message->json();
      // As a store does, even one that then reports a failure.
      CHECK(std::exchange(each.message->position, batches.size()) == 0);
    }
    loop.post([done, verdict = judge(letters)] { done(verdict); });
  }

  Loop loop;
  RetryingPublisher publisher{loop, {std::bind_front(&Retrying::send, this), Duration()}};
  std::function<Verdict(const std::string&)> judge;
  Texts batches;
  std::string endings;  ///< Each letter, and + if it was accepted, ! if refused, or ? if it expired.
};

TEST_CASE_FIXTURE(Retrying, "retrying publisher: a batch is repeated until it is accepted, less what has expired") {
  judge = [this](const auto&) { return batches.size() < 3 ? Verdict::try_again : Verdict::accepted; };
  push("a");
  push("b", Priority::medium, "", Time());
  push("c");
  CHECK(batches.empty());
  loop.run();
  CHECK(batches == Texts{"ac", "ac", "ac"});
  CHECK(endings == "a+b?c+");
  CHECK(publisher.bytes() == 0);
}

TEST_CASE_FIXTURE(Retrying, "retrying publisher: a refused message takes no other with it") {
  judge = [](const std::string& batch) { return batch.find('b') == batch.npos ? Verdict::accepted : Verdict::refused; };
  for (const char* letter : {"a", "b", "c"}) push(letter);
  loop.run();
  CHECK(batches == Texts{"abc", "a", "b", "c"});
  CHECK(endings == "a+b!c+");
}

TEST_CASE_FIXTURE(Retrying, "retrying publisher: high priority passes what has no room, but not its own dedup key") {
  judge = [this](const auto&) { return batches.size() == 1 ? Verdict::no_room : Verdict::accepted; };
  push("a", Priority::low, "key");
  push("b", Priority::high, "key");
  push("c", Priority::high);
  loop.run();
  CHECK(batches == Texts{"abc", "c", "ab"});
}

}  // namespace
}  // namespace ramen::test
