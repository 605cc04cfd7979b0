#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/limits.hpp"

namespace ramen {

/// The length of the well-formed UTF-8 character that `text` starts with, or 0.
std::size_t utf8_length(std::string_view text);
bool is_utf8(std::string_view text);
std::size_t count_characters(std::string_view utf8);

/// At most `bytes` of `text`, never ending inside a character.
std::string_view truncated(std::string_view text, std::size_t bytes);

/// `text` in quotes and cut short, for an error message.
std::string excerpt(std::string_view text);

std::string_view trimmed(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);

/// In Unicode's composed form (NFC). Bytes that are not UTF-8 stay as they are.
std::string composed(std::string_view text);

/// Changes ASCII letters only.
std::string lower_case(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);

/// Decimal digits and nothing else.
std::optional<std::uint64_t> parse_unsigned(std::string_view text);

/// Seconds, or a number and one of ms, s, m, h and d: "30", "1.5s", "5 M".
std::optional<Duration> parse_duration(std::string_view text);

/// Throws unless `name` is UTF-8, not empty and within the limit. `field` names it in the error.
void check_name(std::string_view field, std::string_view name, const Limits& limits);

/// The same for one of several names in `field`. `noun` says what it is there, such as "token".
void check_listed_name(std::string_view field, std::string_view noun, std::string_view name, const Limits& limits);

/// One key of several texts, which no other list of texts gives. It is stored, and device ids are made of it.
std::string joined_key(std::initializer_list<std::string_view> parts);

/// FNV-1a. Unlike `std::hash`, it is the same on every machine and in every release.
std::uint64_t stable_hash(std::string_view text);

struct TextHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view text) const { return std::hash<std::string_view>{}(text); }
};

/// A map that can be searched with a `string_view`.
template <class T>
using TextMap = std::unordered_map<std::string, T, TextHash, std::equal_to<>>;

}  // namespace ramen
