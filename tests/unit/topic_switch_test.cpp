#include <doctest/doctest.h>

#include "core/shared/topic_replay.hpp"
#include "messages.hpp"

namespace ramen::test {
namespace {

using namespace std::chrono_literals;

/// Whether a device that has held `a` since `start` and position 5 takes a message that only its new log has.
bool takes_in_switch(const std::string& topic, Time published_at, Position position, const UserState& summary = {}) {
  const UserState saved;
  const shared::Entries none;
  const shared::LeftLog left{"a", {.token = 1, .born = 1, .made_at = start, .made_after = 5}, &saved, &none};
  const shared::Entries entries{Sample{.label = "m", .topic = topic}.make(position, published_at)};
  return shared::missed_in_switch(left, summary, entries, false, start + 100ms) == entries;
}

TEST_CASE("topic switch: a device takes what has yet to reach its old log, though the publisher's clock is behind") {
  CHECK(takes_in_switch("a/x", start + 50ms, 6));
  CHECK(takes_in_switch("a/x", start - 900ms, 6));
  CHECK_FALSE(takes_in_switch("a/x", start - 900ms, 5));
  CHECK_FALSE(takes_in_switch("a/x", start - 2s, 6));
  CHECK_FALSE(takes_in_switch("b", start + 50ms, 6));
}

TEST_CASE("topic switch: a device does not take what its new log's summary has as withdrawn") {
  UserState summary{.as_of = 7, .waiting_gap_until = {}, .logs = {{{}, {}, {{.position = 6}}}}};
  CHECK(takes_in_switch("a/x", start + 50ms, 6, summary));
  summary.logs[0].members[0].is_withdrawn = true;
  CHECK_FALSE(takes_in_switch("a/x", start + 50ms, 6, summary));
}

}  // namespace
}  // namespace ramen::test
