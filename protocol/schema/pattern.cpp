#include "protocol/schema/pattern.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <stdexcept>

#include "core/text.hpp"

namespace ramen::json_schema {
namespace {

/// Schemas are written for JavaScript, whose `\u00e9` is RE2's `\x{00e9}`.
std::string in_re2_syntax(std::string_view source) {
  std::string out;
  for (std::size_t i = 0; i < source.size(); ++i) {
    const auto rest = source.substr(i);
    if (rest.starts_with("\\u{")) {
      out += "\\x";
      ++i;
    } else if (rest.starts_with("\\u")) {
      out += fmt::format("\\x{{{}}}", rest.substr(2, 4));
      i += 5;
    } else {
      out += rest[0];
      if (rest[0] == '\\' && rest.size() > 1) out += source[++i];
    }
  }
  return out;
}

/// How many copies of one part, as made by `{n}`, a search may be in at once. A repeat that can start at only one place
/// in the text, as in `^.{1,500}$`, is in one at a time.
std::size_t live_copies(std::string_view source) {
  constexpr std::size_t most = 1000;  // RE2 refuses more.
  std::size_t copies = 1;
  bool has_one_start = source.starts_with('^') && source.find('|') == source.npos;
  for (std::size_t i = 0; i < source.size(); ++i) {
    if (source[i] == '\\') {
      ++i;
    } else if (source[i] == '*' || source[i] == '+' || source[i] == '?') {
      has_one_start = false;
    } else if (source[i] == '{') {
      std::size_t count = 0;
      for (const auto bound : split(source.substr(i + 1, source.find('}', i) - i - 1), ','))
        count = std::max<std::size_t>(count, parse_unsigned(bound).value_or(0));
      if (count == 0) continue;
      if (!has_one_start) copies = std::min(copies * std::min(count, most), most);
      has_one_start = false;
    }
  }
  return copies;
}

bool is_date(std::string_view text) {
  static const RE2 shape(R"((\d{4})-(\d\d)-(\d\d))");
  int year = 0;
  unsigned month = 0;
  unsigned day = 0;
  return RE2::FullMatch(text, shape, &year, &month, &day) &&
         (std::chrono::year(year) / std::chrono::month(month) / std::chrono::day(day)).ok();
}

bool is_time(std::string_view text) {
  static const RE2 shape(R"(([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?([Zz]|[+-]([01]\d|2[0-3]):[0-5]\d))");
  return RE2::FullMatch(text, shape);
}

bool is_date_time(std::string_view text) {
  const auto t = text.find_first_of("Tt");
  return t != text.npos && is_date(text.substr(0, t)) && is_time(text.substr(t + 1));
}

}  // namespace

Pattern::Pattern(std::string_view source) : source_(source) {
  RE2::Options options;
  options.set_log_errors(false);
  options.set_never_capture(true);
  expression_ = std::make_shared<const RE2>(in_re2_syntax(source), options);
  if (!expression_->ok()) {
    throw std::runtime_error(fmt::format("RE2, which has no lookaround or backreferences, cannot take {}: {}",
                                         excerpt(source), truncated(expression_->error(), 100)));
  }
  breadth_ = std::min(static_cast<std::size_t>(expression_->ProgramSize()), source.size() * live_copies(source));
}

bool Pattern::is_found_in(std::string_view text) const {
  return RE2::PartialMatch(text, *expression_);
}

std::size_t Pattern::worst_case(std::string_view text) const {
  return text.size() * std::min(text.size(), breadth_);
}

const Format* find_format(std::string_view name) {
  static constexpr std::array<Format, 3> formats{{{"date", "2026-01-02", is_date},
                                                  {"time", "15:04:05Z", is_time},
                                                  {"date-time", "2026-01-02T15:04:05Z", is_date_time}}};
  const auto format = std::ranges::find(formats, name, &Format::name);
  return format == formats.end() ? nullptr : &*format;
}

}  // namespace ramen::json_schema
