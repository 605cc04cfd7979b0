#include "gateway/store/embedded/held_answers.hpp"

#include <doctest/doctest.h>

namespace ramen {
namespace {

TEST_CASE("a held answer is given once no shard holds its recipients, or after 5 s") {
  using namespace std::chrono_literals;
  const Time published{1000s};
  SharedHolds holds(2);
  holds.set(1, {{"slow"}, {"news"}});
  HeldAnswers answers(holds);
  int given = 0;
  answers.add({{}, {"news/sport"}}, published, [&] { ++given; });

  answers.release(published + 4999ms);
  CHECK(given == 0);

  SUBCASE("the client has caught up, though another is behind") {
    holds.set(0, {{"other"}, {"weather"}});
    holds.set(1, {});
    answers.release(published + 4999ms);
  }
  SUBCASE("the client is still behind") {
    answers.release(published + 5s);
  }
  SUBCASE("the clock was set back") {
    answers.release(published - 1h);
  }
  CHECK(given == 1);
  CHECK(answers.empty());
}

}  // namespace
}  // namespace ramen
