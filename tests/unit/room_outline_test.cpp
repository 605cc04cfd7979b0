#include <doctest/doctest.h>

#include "core/chat.hpp"
#include "dice.hpp"

namespace ramen::test {
namespace {

TEST_CASE("room outline: it counts and spans as a walk over the entries does") {
  Dice dice;
  for (int round = 0; round < 2000; ++round) {
    RoomOutline outline{dice.below(5), 0, {}};
    outline.last = outline.dropped + dice.below(20);
    std::vector<ChatIndex> posts;
    for (ChatIndex index = 1; index <= outline.last; ++index) {
      if (dice.one_in(2)) {
        outline.gone.push_back(index);
      } else if (index > outline.dropped) {
        posts.push_back(index);
      }
    }
    const auto posts_in = [&posts](ChatIndex after, ChatIndex last) {
      return static_cast<std::size_t>(
          std::ranges::count_if(posts, [&](auto each) { return each > after && each <= last; }));
    };
    const ChatIndex index = outline.dropped + dice.below(outline.last - outline.dropped + 1);
    const std::size_t limit = 1 + dice.below(6);
    CHECK(outline.last_post() == (posts.empty() ? 0 : posts.back()));
    CHECK(outline.posts_after(0) == posts.size());
    CHECK(outline.posts_after(index) == posts_in(index, outline.last));
    CHECK(posts_in(index, index + outline.span_after(index, limit)) == std::min(limit, posts_in(index, outline.last)));
    CHECK(posts_in(index - std::min(index, outline.span_until(index, limit)), index) ==
          std::min(limit, posts_in(0, index)));
  }
}

}  // namespace
}  // namespace ramen::test
