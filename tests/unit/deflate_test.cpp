#include "protocol/deflate.hpp"

#include <doctest/doctest.h>

#include <array>

#include "dice.hpp"

namespace ramen::test {
namespace {

std::string random_text(Dice& dice) {
  const std::size_t letters = dice.pick(std::array<std::size_t, 3>{1, 8, 256});
  std::string text(1 + dice.below(dice.one_in(8) ? 150'000 : 3000), ' ');
  for (char& each : text) each = static_cast<char>(dice.below(letters));
  return text;
}

TEST_CASE("deflate: stored and deflated pieces can be joined in any order") {
  Dice dice;
  Deflater deflater;
  for (int round = 0; round < 40; ++round) {
    std::string blocks;
    std::string whole;
    for (std::size_t left = dice.below(4) + 1; left-- > 0;) {
      const std::string text = random_text(dice);
      const bool is_stored = left > 0 && dice.one_in(2);
      const std::size_t start = blocks.size();
      whole += text;
      blocks += is_stored ? text : deflater.deflate(text).blocks;
      if (is_stored) make_stored_blocks(blocks, start);
    }
    CHECK((inflated(without_tail(blocks), whole.size()) == whole));
    CHECK(inflated(without_tail(blocks), whole.size() - 1).value_or("").size() == whole.size());
  }
}

TEST_CASE("deflate: a text's blocks do not depend on what was deflated before") {
  Dice dice;
  Deflater used;
  for (int round = 0; round < 20; ++round) {
    const std::string text = random_text(dice);
    used.deflate(text + random_text(dice));
    CHECK((used.deflate(text).blocks == Deflater().deflate(text).blocks));
  }
}

TEST_CASE("deflate: a text of any length inflates, also one that just fills the buffer") {
  Deflater deflater;
  for (std::size_t size = 1; size < 6000; ++size) {
    const std::string text(size, 'a');
    REQUIRE((inflated(without_tail(deflater.deflate(text).blocks), 6000) == text));
  }
}

TEST_CASE("deflate: inflating stops at the limit") {
  const std::string blocks = Deflater().deflate(std::string(4'000'000, 'x')).blocks;
  const std::string text = inflated(without_tail(blocks), 1000).value_or("");
  CHECK(text.size() == 1001);
  CHECK(text.capacity() < 4000);
}

TEST_CASE("deflate: the examples of RFC 7692 inflate, and what is cut short or refers to another message does not") {
  using namespace std::string_view_literals;
  for (const auto hello :
       {"\xF2\x48\xCD\xC9\xC9\x07\x00"sv, "\x00\x05\x00\xFA\xFFHello\x00"sv, "\xF3\x48\xCD\xC9\xC9\x07\x00\x00"sv,
        "\xF2\x48\x05\x00\x00\x00\xFF\xFF\xCA\xC9\xC9\x07\x00"sv}) {
    CHECK(inflated(hello, 5) == "Hello");
  }
  CHECK(inflated("\x00"sv, 5) == "");
  CHECK_FALSE(inflated("\xF2\x00\x11\x00\x00"sv, 100));
  CHECK_FALSE(inflated("\x00\x50\x00\xAF\xFFHello"sv, 100));
  CHECK_FALSE(inflated("\xFF\xFF", 100));
}

}  // namespace
}  // namespace ramen::test
