#include "core/message_id.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/text.hpp"

namespace ramen {
namespace {

constexpr std::string_view layout = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

}  // namespace

std::optional<MessageId> MessageId::parse(std::string_view text) {
  if (text.size() != layout.size()) return std::nullopt;
  MessageId id;
  for (std::size_t i = 0; i < layout.size(); ++i) {
    if (layout[i] == '-') {
      if (text[i] != '-') return std::nullopt;
      continue;
    }
    unsigned digit = 0;
    if (std::from_chars(&text[i], &text[i] + 1, digit, 16).ec != std::errc()) return std::nullopt;
    id = {id.high << 4U | id.low >> 60U, id.low << 4U | digit};
  }
  return id;
}

void MessageId::append_to(std::string& out) const {
  constexpr std::array<std::uint8_t, 16> places{0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34};
  constexpr std::string_view digits = "0123456789abcdef";
  std::array<char, layout.size()> text{};
  text.fill('-');
#pragma GCC unroll 16
  for (unsigned i = 0; i < places.size(); ++i) {
    const auto byte = ((i < 8 ? high : low) >> (56 - 8 * (i % 8))) & 0xFFU;
    text[places[i]] = digits[byte >> 4U];
    text[places[i] + 1] = digits[byte & 0xFU];
  }
  out.append(text.data(), text.size());
}

MessageId MessageId::derived(std::string_view purpose) const {
  constexpr std::uint64_t variant = std::uint64_t{1} << 63U;
  return {high, variant | stable_hash(joined_key({text(), purpose})) >> 2U};
}

std::string MessageId::text() const {
  std::string out;
  append_to(out);
  return out;
}

MessageId IdSource::next(Time now) {
  const auto micros = static_cast<std::uint64_t>(now.time_since_epoch().count());
  last_stamp_ = std::max(last_stamp_ + 1, (micros / 1000) << 12U | (micros % 1000) * 4096 / 1000);
  constexpr std::uint64_t version = 0x7000;
  constexpr std::uint64_t variant = std::uint64_t{1} << 63U;
  return {(last_stamp_ >> 12U) << 16U | version | (last_stamp_ & 0xFFFU), variant | random_() >> 2U};
}

}  // namespace ramen
