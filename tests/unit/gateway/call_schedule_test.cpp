#include "gateway/services/triggers/call_schedule.hpp"

#include <doctest/doctest.h>

#include <array>

namespace ramen::test {
namespace {

using namespace std::chrono_literals;

struct Calls {
  CallSchedule::CallId add(Duration ttl = 1h) {
    return schedule.add(Time() + elapsed + ttl, [this] { return is_superseded; });
  }

  /// All that is to be done after `wait`, as in "start 1, expired 2".
  std::string after(Duration wait) {
    elapsed += wait;
    std::string steps;
    while (const auto next = schedule.next(Instant() + elapsed, Time() + elapsed)) {
      steps += steps.empty() ? "" : ", ";
      steps += std::array{"start ", "superseded ", "expired "}[static_cast<std::size_t>(next->kind)];
      steps += std::to_string(next->id);
    }
    return steps;
  }

  bool answer(CallSchedule::CallId id, int status, std::chrono::seconds retry_after = {}) {
    HttpAnswer answer;
    answer.status = status;
    answer.retry_after = retry_after;
    return schedule.on_answer(id, answer, Instant() + elapsed);
  }

  CallSchedule schedule;
  Duration elapsed{};
  bool is_superseded = false;
};

TEST_CASE_FIXTURE(Calls, "trigger calls: they start in order, no more at a time than the rule allows") {
  schedule.set_concurrency(2);
  for (int i = 0; i < 4; ++i) add();
  CHECK(after(0s) == "start 1, start 2");
  CHECK(after(1min).empty());
  answer(2, 200);
  CHECK(after(0s) == "start 3");
  answer(1, 500);
  CHECK(after(0s) == "start 4");
}

TEST_CASE("trigger calls: only a failure that may pass is tried again") {
  for (const int status : {0, 408, 429, 500, 503, 200, 204, 301, 304, 400, 401, 404}) {
    CAPTURE(status);
    const bool may_pass = status == 0 || status == 408 || status == 429 || status >= 500;
    Calls calls;
    calls.add();
    calls.after(0s);
    CHECK(calls.answer(1, status) == may_pass);
    CHECK(calls.after(1min) == (may_pass ? "start 1" : ""));
  }
}

TEST_CASE_FIXTURE(Calls, "trigger calls: the wait doubles from 0.2 s to 5 s, less up to half") {
  add();
  after(0s);
  for (const Duration most : {200ms, 400ms, 800ms, 1600ms, 3200ms, 5000ms, 5000ms}) {
    answer(1, 503);
    CHECK(after(most / 2).empty());
    REQUIRE(after(most / 2) == "start 1");
  }
}

TEST_CASE_FIXTURE(Calls, "trigger calls: Retry-After pauses all of the rule's calls, for a minute at most") {
  add();
  after(0s);
  answer(1, 429, 10s);
  add();
  CHECK(after(9999ms).empty());
  REQUIRE(after(1ms) == "start 2");
  answer(2, 429, 1h);
  CHECK(after(59s).empty());
  CHECK(after(1s) == "start 1");
}

TEST_CASE_FIXTURE(Calls, "trigger calls: one whose ttl ends is given up, also while no call may start") {
  add();
  add(10s);
  CHECK(after(0s) == "start 1");
  CHECK(after(10s) == "expired 2");
  answer(1, 500);
  CHECK(after(1h) == "expired 1");
}

TEST_CASE_FIXTURE(Calls, "trigger calls: a superseded call is made once, and not again") {
  is_superseded = true;
  add();
  REQUIRE(after(0s) == "start 1");
  answer(1, 500);
  CHECK(after(1s) == "superseded 1");
}

}  // namespace
}  // namespace ramen::test
