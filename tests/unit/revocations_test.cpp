#include "core/revocations.hpp"

#include "messages.hpp"
#include "refusal.hpp"

namespace ramen::test {
namespace {

using namespace std::chrono_literals;

struct RevocationsFixture {
  static constexpr std::uint64_t alice = 1;
  static constexpr std::uint64_t bob = 2;

  RevocationsFixture() {
    known.on_change([this](const std::vector<std::uint64_t>& users) {
      append_word(told, users.empty() ? "all" : std::to_string(users.front()));
    });
  }

  void add(const Revocation& revocation) { known.add({&revocation, 1}); }

  Revocations known{2};
  std::string told;
};

TEST_CASE_FIXTURE(RevocationsFixture, "revocations: a user's refuses earlier tokens, and those with no iat") {
  CHECK_FALSE(known.refuses({alice}));
  add({alice, 0, start});
  CHECK(known.refuses({alice, 7, start - 1s}));
  CHECK(known.refuses({alice}));
  CHECK_FALSE(known.refuses({alice, 7, start}));
  CHECK_FALSE(known.refuses({bob}));
  CHECK(known.ends_stream(alice, start - 1ms, ""));
  CHECK_FALSE(known.ends_stream(alice, start, ""));
}

TEST_CASE_FIXTURE(RevocationsFixture, "revocations: the latest counts, in any order, and only news is told") {
  for (const Time time : {start, start + 2s, start + 1s, start + 2s}) add({alice, 0, time});
  CHECK(told == "1 1");
  CHECK(known.refuses({alice, 0, start + 1s}));
  CHECK(known.size() == 1);
}

TEST_CASE_FIXTURE(RevocationsFixture, "revocations: a token's is for that user's token alone, whenever it was issued") {
  add({alice, 7, start});
  CHECK(known.refuses({alice, 7, start + 1h}));
  CHECK_FALSE(known.refuses({alice, 8}));
  CHECK_FALSE(known.refuses({alice}));
  CHECK_FALSE(known.refuses({bob, 7}));
  CHECK_FALSE(known.ends_stream(alice, start - 1s, ""));
}

TEST_CASE_FIXTURE(RevocationsFixture, "revocations: one for rooms ends only earlier sockets there, and does not last") {
  add({alice, 0, start, "chat/a"});
  CHECK(known.ends_stream(alice, start - 1s, "chat/a"));
  CHECK_FALSE(known.ends_stream(alice, start, "chat/a"));
  CHECK_FALSE(known.ends_stream(alice, start - 1s, "chat/ab"));
  CHECK_FALSE(known.ends_stream(alice, start - 1s, ""));
  CHECK_FALSE(known.ends_stream(bob, start - 1s, "chat/a"));
  CHECK_FALSE(known.refuses({alice}));
  CHECK(known.all().empty());
  add({bob, 0, start + Revocations::rooms_time + 1s, "chat"});
  CHECK(known.ends_stream(bob, start, "chat/b"));
  CHECK_FALSE(known.ends_stream(alice, start - 1s, "chat/a"));
}

TEST_CASE_FIXTURE(RevocationsFixture,
                  "revocations: one for rooms that is heard again is no change, and takes no room") {
  add({bob, 0, start, "chat/a"});
  for (int i = 0; i < 3; ++i) add({alice, 0, start, "chat/a"});
  CHECK(told == "2 1");
  CHECK(known.changes() == 2);
  CHECK(known.ends_stream(bob, start - 1s, "chat/a"));
  add({alice, 0, start, "chat/b"});
  CHECK(known.changes() == 3);
  CHECK(known.ends_stream(alice, start - 1s, "chat/b"));
}

TEST_CASE_FIXTURE(RevocationsFixture, "revocations: past the bound only a repeat has room") {
  add({alice, 0, start});
  add({alice, 7, start});
  const auto outcome = [this](const Revocation& one) { return refusal([&] { known.check_room_for(one); }); };
  CHECK(outcome({bob, 0, start}).starts_with("409 too_many_revocations: "));
  CHECK(outcome({alice, 0, start + 1s}) == "accepted");
  CHECK(outcome({bob, 0, start, "chat"}) == "accepted");
}

TEST_CASE_FIXTURE(RevocationsFixture, "revocations: on a shared store, what is known holds for a second") {
  CHECK(known.is_current(start));
  known.expect_checks();
  CHECK_FALSE(known.is_current(start));
  int answers = 0;
  CHECK(known.after_next_check([&] { ++answers; }));
  known.finish_check(start);
  CHECK(answers == 1);
  CHECK(known.is_current(start + 999ms));
  CHECK_FALSE(known.is_current(start + 1s));

  CHECK(known.after_next_check([&] { ++answers; }));
  known.finish_check(std::nullopt);
  CHECK_FALSE(known.after_next_check([&] { ++answers; }));
  told.clear();
  known.finish_check(start + Revocations::rooms_time + 1s);
  CHECK(answers == 2);
  CHECK(told == "all");
}

TEST_CASE("revocations: one is stored whole, under a key that has no time") {
  const Revocation first{~std::uint64_t{0}, 7, start, "chat"};
  const std::string bytes = encode_revocation(first);
  const Revocation read = decode_revocation(bytes);
  CHECK((read.user == first.user && read.token == 7 && read.time == start && read.topic == "chat"));
  CHECK(Revocation{1, 7, start}.key() == Revocation{1, 7, start + 1s}.key());
  CHECK(Revocation{1, 7, start}.key() != Revocation{1, 0, start}.key());
  CHECK_THROWS(decode_revocation(bytes.substr(0, bytes.size() - 1)));
}

}  // namespace
}  // namespace ramen::test
