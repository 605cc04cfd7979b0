#include "gateway/node/read_turns.hpp"

#include <vector>

#include "refusal.hpp"

namespace ramen::test {

TEST_CASE("read turns: a user's reads wait for each other up to a bound, and hold up nobody else's") {
  ReadTurns turns;
  std::vector<Done<int>> under_way;
  const auto read_as = [&](Principal::Role role, const std::string& user) {
    Principal principal;
    principal.role = role;
    principal.user = user;
    return refusal([&] {
      turns.add<int>(principal, [&](Done<int> done) { under_way.push_back(std::move(done)); }, [](const auto&) {});
    });
  };

  for (int i = 0; i < 1 + 1024; ++i) REQUIRE(read_as(Principal::Role::client, "alice") == "accepted");
  CHECK(under_way.size() == 1);
  CHECK(read_as(Principal::Role::client, "alice").starts_with("429 too_many_reads"));

  CHECK(read_as(Principal::Role::client, "bob") == "accepted");
  CHECK(read_as(Principal::Role::backend, "alice") == "accepted");
  CHECK(under_way.size() == 3);
}

}  // namespace ramen::test
