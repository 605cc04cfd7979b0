#include "core/presence.hpp"

#include <doctest/doctest.h>

#include "core/storm_limit.hpp"
#include "messages.hpp"

namespace ramen::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("presence: a user is gone 5 s after the last connection, however often it has reconnected") {
  PresenceBook book;
  CHECK(book.join("room", "alice"));
  CHECK_FALSE(book.join("room", "alice"));
  book.leave("room", "alice", 0s);
  book.leave("room", "alice", 1s);
  CHECK_FALSE(book.join("room", "alice"));
  book.leave("room", "alice", 4s);
  CHECK(book.take_gone(8999ms).empty());
  CHECK(book.read({"room", "", 10}).count == 1);
  const auto gone = book.take_gone(9s);
  REQUIRE(gone.size() == 1);
  CHECK(gone.front().user == "alice");
  CHECK(book.read({"room", "", 10}).count == 0);
  CHECK(book.join("room", "alice"));
}

TEST_CASE("presence: 10,000 who come within ten seconds cost a million frames, and the rest are told to look again") {
  StormLimit limit;
  std::size_t frames = 0;
  for (std::size_t members = 1; members <= 10'000; ++members)
    frames += limit.allows_change("room", members, start + members * 1ms) ? members : 0;
  CHECK(frames > 900'000);
  CHECK(frames <= 1'000'000);
  CHECK(limit.allows_change("another", 10'000, start + 10s));
  CHECK(limit.take_stale(start + 10s) == std::set<std::string>{"room"});
  CHECK(limit.take_stale(start + 12s).empty());
}

TEST_CASE("presence: whoever may read a topic may hear who is on it") {
  const TopicSet claim({"chat/a"});
  CHECK(claim.allows("$presence/chat/a"));
  CHECK_FALSE(claim.allows("$presence/chat"));
  CHECK_FALSE(claim.allows("$presence"));
  CHECK_FALSE(TopicSet({"*"}).allows("$presence/$events"));
}

}  // namespace
}  // namespace ramen::test
