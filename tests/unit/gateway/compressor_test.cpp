#include "gateway/api/streams/compressor.hpp"

#include <doctest/doctest.h>

#include "dice.hpp"
#include "gateway/net/websocket_deflate.hpp"

namespace ramen::test {
namespace {

using Counts = std::array<std::uint64_t, 3>;

std::string text_of(const Deflated* deflated) {
  return inflated(without_tail(deflated->blocks), 100 * mib).value_or("");
}

TEST_CASE("compressor: a text is compressed once, and one that only begins alike is not mistaken for it") {
  TrafficStats stats;
  Compressor compressor(512, 4 * mib, stats);
  const std::string first = std::string(1000, 'x') + "1";
  const std::string second = std::string(1000, 'x') + "2";
  for (const auto& text : {first, second, first, second, first}) CHECK(text_of(compressor.deflate(text)) == text);
  CHECK(stats.compressions == Counts{2, 3, 0});
}

TEST_CASE("compressor: what is small, or would not shrink, goes as it is") {
  TrafficStats stats;
  Compressor compressor(512, 4 * mib, stats);
  Dice dice;
  std::string noise(2000, ' ');
  for (char& each : noise) each = static_cast<char>(dice.below(256));
  CHECK_FALSE(compressor.deflate(std::string(511, 'x')));
  CHECK_FALSE(compressor.deflate(noise));
  CHECK_FALSE(compressor.deflate(noise));
  CHECK(stats.compressions == Counts{1, 1, 0});
}

TEST_CASE("compressor: it keeps only so much, and takes on only so much") {
  TrafficStats stats;
  Compressor compressor(512, 4 * mib, stats);
  const auto text = [](std::size_t number) { return std::string(mib, static_cast<char>('a' + number)); };
  constexpr std::size_t count = 5;
  for (std::size_t i = 0; i < count; ++i) compressor.deflate(text(i));
  CHECK((text_of(compressor.deflate(text(count - 1))) == text(count - 1)));
  CHECK((text_of(compressor.deflate(text(0))) == text(0)));
  CHECK_FALSE(compressor.deflate(std::string(Compressor::most_work.count + 1, 'x')));
  CHECK(stats.compressions == Counts{count + 1, 1, 1});
}

TEST_CASE("deflate marks: they are found however the bytes are split, and never in a payload") {
  using Kind = DeflateMarks::Kind;
  Dice dice;
  std::string marked;
  std::string expected;
  std::vector<Kind> kinds;
  const auto add_frame = [&](unsigned first, unsigned unmarked) {
    const std::size_t size = dice.pick(std::array<std::size_t, 6>{0, 1, 125, 126, 65'535, 65'536});
    const unsigned length_bytes = size < 126 ? 0 : size <= 0xFFFF ? 2 : 8;
    std::string rest(1, static_cast<char>(0x80U | (length_bytes == 0 ? size : length_bytes == 2 ? 126 : 127)));
    for (unsigned i = length_bytes; i-- > 0;) rest += static_cast<char>(size >> (8 * i));
    rest.append(4 + size, '\xC1');
    marked += static_cast<char>(first) + rest;
    expected += static_cast<char>(unmarked) + rest;
  };
  for (int i = 0; i < 60; ++i) {
    const Kind kind =
        kinds.emplace_back(dice.pick(std::array{Kind::plain, Kind::deflated_text, Kind::deflated_binary}));
    const unsigned final_bit = dice.one_in(2) ? 0x80 : 0;
    add_frame(final_bit | (kind == Kind::plain           ? 0x01U
                           : kind == Kind::deflated_text ? 0x41U
                                                         : 0x42U),
              final_bit | (kind == Kind::plain ? 1U : 2U));
    if (dice.one_in(3)) add_frame(0xC9, 0xC9);
    if (final_bit == 0) add_frame(0x80, 0x80);
  }
  DeflateMarks marks;
  for (std::span<char> rest(marked); !rest.empty();) {
    const std::size_t size = std::min(rest.size(), 1 + dice.below(dice.one_in(50) ? 9000 : 9));
    marks.remove_from(rest.first(size));
    rest = rest.subspan(size);
  }
  CHECK((marked == expected));
  for (const Kind kind : kinds) CHECK(marks.take() == kind);
}

}  // namespace
}  // namespace ramen::test
