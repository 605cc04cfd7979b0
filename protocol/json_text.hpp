#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.hpp"
#include "core/time.hpp"

namespace ramen {

/// Whether a byte stands for itself in a JSON string, and is a whole character.
inline constexpr auto is_plain_ascii = [](char c) {
  const auto byte = static_cast<unsigned char>(c);
  return byte >= 0x20 && byte < 0x80 && c != '"' && c != '\\';
};

/// Appends JSON with U+0085, U+2028 and U+2029 escaped, because some clients split lines there.
void append_on_one_line(std::string& out, std::string_view json);

/// The most bytes that `append_on_one_line` can have added, if it gave `json`.
std::size_t one_line_growth(std::string_view json);

/// `text` as a JSON string that stays on one line. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);
std::string json_strings(const std::vector<std::string>& texts);

/// The text of a well-formed JSON string; nothing if it holds half of a surrogate pair.
std::optional<std::string> unquoted(std::string_view json);

/// Adds a last member to an encoded object. `json` is copied as it is: parsing a user's JSON would round its numbers.
void add_raw_member(std::string& object, std::string_view name, std::string_view json);

/// As in `2026-01-02T15:04:05.678Z`.
std::string iso_time(Time time);

}  // namespace ramen
