#include "protocol/schema/value.hpp"

#include <fmt/ranges.h>

#include <charconv>
#include <cmath>
#include <cstdlib>
#include <deque>
#include <limits>

#include "core/text.hpp"
#include "protocol/json_reader.hpp"
#include "protocol/json_text.hpp"

namespace ramen::json_schema {
namespace {

template <class Integer>
bool read_integer(std::string_view text, Json& value) {
  Integer number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return false;
  value = number;
  return true;
}

class ValueParser {
 public:
  ValueParser(std::string_view json, std::string_view name) : reader_(json, Limits()), name_(name) {}

  Json parse() {
    read(root_);
    reader_.finish();
    return std::move(root_);
  }

 private:
  void read(Json& value) {
    switch (reader_.peek()) {
      case JsonReader::Kind::object:
        value = Json::object();
        return reader_.read_any_object([&](std::string_view quoted) { read(add_member(value, quoted)); });
      case JsonReader::Kind::array:
        value = Json::array();
        return reader_.read_array([&] { read(value.emplace_back()); });
      case JsonReader::Kind::string:
        return read_string(value);
      case JsonReader::Kind::number:
        return read_number(value);
      case JsonReader::Kind::boolean:
        value = reader_.read_boolean();
        return;
      case JsonReader::Kind::null:
        reader_.skip_null();
    }
  }

  Json& add_member(Json& object, std::string_view quoted) {
    const auto key = unquoted(quoted);
    if (!key) fail(object, "has a key that holds half of a surrogate pair");
    const auto [member, is_new] = object.get_ref<Json::object_t&>().try_emplace(*key);
    if (!is_new) fail(object, fmt::format("has the property {} twice", excerpt(*key)));
    return member->second;
  }

  void read_string(Json& value) {
    try {
      value = reader_.read_string("data");
    } catch (const Error&) {
      fail(value, "holds half of a surrogate pair");
    }
  }

  void read_number(Json& value) {
    const auto text = reader_.read_number();
    if (read_integer<std::int64_t>(text, value) || read_integer<std::uint64_t>(text, value)) return;
    const double number = std::strtod(std::string(text).c_str(), nullptr);
    if (std::isinf(number)) fail(value, "is a number too large for a double");
    if (std::trunc(number) != number || number < -0x1p63 || number >= 0x1p64) {
      value = number;
    } else if (number < 0x1p63) {
      value = static_cast<std::int64_t>(number);
    } else {
      value = static_cast<std::uint64_t>(number);
    }
  }

  [[noreturn]] void fail(const Json& value, std::string_view cause) const {
    throw invalid("data", "{} {}", place_of(value, root_, name_), cause);
  }

  JsonReader reader_;
  std::string_view name_;
  Json root_;
};

template <class Number>
void append_tagged(std::string& out, char tag, Number number) {
  out += tag;
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void append_text(std::string& out, std::string_view text) {
  append_tagged(out, 's', text.size());
  out += text;
}

void append_identity(std::string& out, const Json& value) {
  if (value.is_object()) {
    append_tagged(out, 'o', value.size());
    for (const auto& [key, member] : value.get_ref<const Json::object_t&>()) {
      append_text(out, key);
      append_identity(out, member);
    }
  } else if (value.is_array()) {
    append_tagged(out, 'a', value.size());
    for (const Json& item : value) append_identity(out, item);
  } else if (value.is_string()) {
    append_text(out, value.get_ref<const std::string&>());
  } else if (value.is_number_float()) {
    append_tagged(out, 'd', value.get<double>());
  } else if (value.is_number()) {
    append_tagged(out, value.is_number_unsigned() ? 'u' : 'i', value.get<std::uint64_t>());
  } else {
    append_tagged(out, value.is_null() ? 'n' : 'b', value.is_boolean() && value.get<bool>());
  }
}

std::uint64_t magnitude(const Json& integer) {
  const auto bits = integer.get<std::uint64_t>();
  return integer.get<double>() < 0 ? 0 - bits : bits;
}

/// Whether `value` is in `within`. If so, `keys` lead to it.
bool find_keys(const Json& value, const Json& within, std::deque<std::string>& keys) {
  if (&value == &within) return true;
  if (!within.is_structured()) return false;
  for (const auto& item : within.items()) {
    if (!find_keys(value, item.value(), keys)) continue;
    const auto head = truncated(item.key(), 40);
    keys.push_front(fmt::format("{}{}", head, head.size() < item.key().size() ? "..." : ""));
    return true;
  }
  return false;
}

}  // namespace

Json parse(std::string_view json, std::string_view name) {
  return ValueParser(json, name).parse();
}

std::string identity(const Json& value) {
  std::string bytes;
  append_identity(bytes, value);
  return bytes;
}

bool is_whole(const Json& value) {
  return value.is_number() && std::trunc(value.get<double>()) == value.get<double>();
}

bool is_multiple(const Json& number, const Json& divisor) {
  if (number.is_number_integer() && divisor.is_number_integer()) return magnitude(number) % magnitude(divisor) == 0;
  const double quotient = number.get<double>() / divisor.get<double>();
  const double rounding = is_whole(divisor) ? 0 : 2 * std::numeric_limits<double>::epsilon() * std::abs(quotient);
  return std::abs(quotient - std::round(quotient)) <= rounding;
}

std::string place_of(const Json& value, const Json& root, std::string_view name) {
  constexpr std::ptrdiff_t kept_at_each_end = 6;
  std::deque<std::string> keys;
  find_keys(value, root, keys);
  if (std::ssize(keys) > 2 * kept_at_each_end + 1) {
    const auto tail = keys.erase(keys.begin() + kept_at_each_end, keys.end() - kept_at_each_end);
    keys.insert(tail, "...");
  }
  keys.emplace_front(name);
  return fmt::to_string(fmt::join(keys, "/"));
}

std::string show(const Json& value) {
  if (value.is_structured()) return fmt::format("an {}", value.type_name());
  return value.is_string() ? excerpt(value.get_ref<const std::string&>()) : value.dump();
}

}  // namespace ramen::json_schema
