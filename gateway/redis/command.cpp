#include "gateway/redis/command.hpp"

#include <fmt/format.h>

#include <boost/crc.hpp>

#include "protocol/concatenate.hpp"

namespace ramen::redis {

/// The cluster specification: CRC-16/XMODEM of the key, or of what its first pair of braces holds.
Slot slot_of(std::string_view key) {
  if (const auto open = key.find('{'); open != key.npos) {
    const auto close = key.find('}', open);
    if (close != key.npos && close > open + 1) key = key.substr(open + 1, close - open - 1);
  }
  boost::crc_xmodem_t crc;
  crc.process_bytes(key.data(), key.size());
  return static_cast<Slot>(crc.checksum() % slot_count);
}

std::string literal_pattern(std::string_view text) {
  std::string pattern;
  for (const char each : text) {
    if (std::string_view("*?[]\\").find(each) != std::string_view::npos) pattern += '\\';
    pattern += each;
  }
  return pattern;
}

void Command::add_one(std::string_view text) {
  concatenate(arguments_, "$", digits_of(fmt::format_int(text.size())), "\r\n", text, "\r\n");
  ++count_;
}

void Command::add_one(std::uint64_t number) {
  add_one(digits_of(fmt::format_int(number)));
}

void Command::append_to(std::string& out) const {
  concatenate(out, "*", digits_of(fmt::format_int(count_)), "\r\n", arguments_);
}

}  // namespace ramen::redis
