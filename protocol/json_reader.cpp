#include "protocol/json_reader.hpp"

#include <algorithm>
#include <cctype>

#include "core/text.hpp"
#include "protocol/json_text.hpp"

namespace ramen {
namespace {

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

}  // namespace

JsonReader::JsonReader(std::string_view text, const Limits& limits) : text_(text), max_depth_(limits.json_depth) {
  if (text_.starts_with("\xEF\xBB\xBF")) text_.remove_prefix(3);
}

void JsonReader::fail(std::string_view expected) const {
  if (trimmed(text_).empty()) throw invalid("json", "the body is empty; it must be JSON");
  const auto before = text_.substr(0, at_);
  const auto rest = text_.substr(before.size());
  std::string found = "the end";
  if (!rest.empty()) {
    const auto length = rest[0] == '\0' ? 0 : utf8_length(rest);
    found = length > 0 ? json_string(rest.substr(0, length)) : "a byte that is not UTF-8 text";
  }
  const auto line = before.substr(before.rfind('\n') + 1);
  throw invalid("json", "bad JSON at line {}, column {}: expected {}, found {}", std::ranges::count(before, '\n') + 1,
                count_characters(line) + 1, expected, found);
}

/// The next character that is not white space, unconsumed; NUL at the end.
char JsonReader::next_char() {
  for (; at_ < text_.size(); ++at_) {
    const char c = text_[at_];
    if (c != ' ' && c != '\n' && c != '\r' && c != '\t') return c;
  }
  return '\0';
}

void JsonReader::expect(char c) {
  if (next_char() != c) fail(fmt::format("'{}'", c));
  ++at_;
}

JsonReader::Kind JsonReader::peek() {
  switch (const char c = next_char()) {
    case '{':
      return Kind::object;
    case '[':
      return Kind::array;
    case '"':
      return Kind::string;
    case 't':
    case 'f':
      return Kind::boolean;
    case 'n':
      return Kind::null;
    default:
      if (c != '-' && !is_digit(c)) fail("a value");
      return Kind::number;
  }
}

bool JsonReader::enter(char open, char close) {
  expect(open);
  if (next_char() != close) return true;
  ++at_;
  return false;
}

bool JsonReader::next(char close) {
  const char c = next_char();
  if (c != ',' && c != close) fail(fmt::format("',' or '{}'", close));
  ++at_;
  return c == ',';
}

void JsonReader::finish() {
  next_char();
  if (at_ < text_.size()) fail("the end, after one value");
}

std::string_view JsonReader::read_word(std::string_view word) {
  if (!text_.substr(at_).starts_with(word)) fail("a value");
  at_ += word.size();
  return word;
}

bool JsonReader::skip_null() {
  if (peek() != Kind::null) return false;
  read_word("null");
  return true;
}

bool JsonReader::read_boolean() {
  return read_word(next_char() == 't' ? "true" : "false") == "true";
}

void JsonReader::skip_digits() {
  const auto start = at_;
  while (at_ < text_.size() && is_digit(text_[at_])) ++at_;
  if (at_ == start) fail("a digit");
}

std::string_view JsonReader::read_number() {
  next_char();
  const auto start = at_;
  const auto skip = [this](std::string_view any) {
    const bool found = at_ < text_.size() && any.find(text_[at_]) != std::string_view::npos;
    if (found) ++at_;
    return found;
  };
  skip("-");
  if (!skip("0")) skip_digits();
  if (skip(".")) skip_digits();
  if (skip("eE")) {
    skip("+-");
    skip_digits();
  }
  return text_.substr(start, at_ - start);
}

void JsonReader::skip_escape() {
  const auto escape = text_.substr(++at_, 5);
  const auto is_hex = [](unsigned char c) { return std::isxdigit(c) != 0; };
  if (escape.size() == 5 && escape[0] == 'u' && std::ranges::all_of(escape.substr(1), is_hex)) {
    at_ += 5;
  } else if (!escape.empty() && std::string_view("\"\\/bfnrt").find(escape[0]) != std::string_view::npos) {
    ++at_;
  } else {
    fail("an escape such as \\n or \\u00e9");
  }
}

/// A string as it was written, with its quotes.
namespace {

constexpr std::size_t block_bytes = 16;

/// With no early exit, so that the compiler tests all the bytes at once.
bool is_plain_block(const char* text) {
  std::uint8_t plain = 0;
  for (std::size_t i = 0; i < block_bytes; ++i) plain = static_cast<std::uint8_t>(plain + is_plain_ascii(text[i]));
  return plain == block_bytes;
}

}  // namespace

std::string_view JsonReader::read_quoted() {
  expect('"');
  const auto start = at_ - 1;
  for (;;) {
    while (text_.size() - at_ >= block_bytes && is_plain_block(text_.data() + at_)) at_ += block_bytes;
    const auto stop = std::find_if_not(text_.begin() + at_, text_.end(), is_plain_ascii);
    at_ = static_cast<std::size_t>(stop - text_.begin());
    const char c = stop == text_.end() ? '\0' : *stop;
    if (c == '"') return text_.substr(start, ++at_ - start);
    if (c == '\\') {
      skip_escape();
    } else if (const auto length = utf8_length(text_.substr(at_)); length > 1) {
      at_ += length;
    } else {
      fail("more of the string, with control characters escaped, or its closing quote");
    }
  }
}

std::string JsonReader::read_string(std::string_view field) {
  if (peek() != Kind::string) throw invalid(field, "{} must be a string", field);
  auto text = unquoted(read_quoted());
  if (!text) throw invalid(field, "{} holds half of a surrogate pair", field);
  return std::move(*text);
}

std::string JsonReader::read_key(const std::vector<std::string>& seen) {
  if (next_char() != '"') fail("a key in double quotes");
  std::string key = read_string("key");
  if (std::ranges::find(seen, key) != seen.end()) {
    throw Error(Status::invalid, "repeated_field", "field {} is given twice", excerpt(key));
  }
  expect(':');
  return key;
}

std::size_t JsonReader::copy_value(std::string& out) {
  escaping_added_ = 0;
  copy_nested(out, 0);
  return escaping_added_;
}

void JsonReader::copy_quoted(std::string& out) {
  const auto written = read_quoted();
  const auto size = out.size() + written.size();
  append_on_one_line(out, written);
  escaping_added_ += out.size() - size;
}

void JsonReader::copy_nested(std::string& out, std::size_t depth) {
  const Kind kind = peek();
  if (kind == Kind::string) return copy_quoted(out);
  if (kind == Kind::number) {
    out += read_number();
  } else if (kind == Kind::boolean) {
    out += read_boolean() ? "true" : "false";
  } else if (kind == Kind::null) {
    out += read_word("null");
  } else {
    if (depth == max_depth_) {
      throw Error(Status::invalid, "too_deep", "data is nested more than {} deep (--max-json-depth)", max_depth_);
    }
    const auto [open, close] = kind == Kind::object ? std::pair('{', '}') : std::pair('[', ']');
    out += open;
    for (bool more = enter(open, close); more;) {
      if (kind == Kind::object) {
        if (next_char() != '"') fail("a key in double quotes");
        copy_quoted(out);
        expect(':');
        out += ':';
      }
      copy_nested(out, depth + 1);
      more = next(close);
      if (more) out += ',';
    }
    out += close;
  }
}

std::string compact_json(std::string_view text, const Limits& limits) {
  std::string json;
  JsonReader reader(text, limits);
  reader.copy_value(json);
  reader.finish();
  return json;
}

Error unknown_field(std::string_view key, std::string_view known) {
  return {Status::invalid, "unknown_field", "unknown field {}; the fields are {}", excerpt(key), known};
}

}  // namespace ramen
