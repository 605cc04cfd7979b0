#include "protocol/json_text.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "protocol/concatenate.hpp"
#include "protocol/json_writer.hpp"

namespace ramen {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 3> escapes{
    {{"\xC2\x85", "\\u0085"}, {"\xE2\x80\xA8", "\\u2028"}, {"\xE2\x80\xA9", "\\u2029"}}};

}  // namespace

std::size_t one_line_growth(std::string_view json) {
  std::size_t growth = 0;
  for (auto at = json.find('\\'); at != json.npos; at = json.find('\\', at + 2)) {
    for (const auto& [character, escape] : escapes) {
      if (json.substr(at).starts_with(escape)) growth += escape.size() - character.size();
    }
  }
  return growth;
}

void append_on_one_line(std::string& out, std::string_view json) {
  if (json.find('\xC2') == json.npos && json.find('\xE2') == json.npos) return void(out += json);
  for (;;) {
    const auto* lead = std::ranges::find_if(json, [](char c) { return c == '\xC2' || c == '\xE2'; });
    out.append(json.begin(), lead);
    json = {lead, json.end()};
    if (json.empty()) return;
    const auto* escape =
        std::ranges::find_if(escapes, [json](const auto& each) { return json.starts_with(each.first); });
    out += escape == escapes.end() ? json.substr(0, 1) : escape->second;
    json.remove_prefix(escape == escapes.end() ? 1 : escape->first.size());
  }
}

std::string json_string(std::string_view text) {
  if (!std::ranges::all_of(text, is_plain_ascii)) return json_text(text);
  std::string out;
  concatenate(out, "\"", text, "\"");
  return out;
}

std::string json_strings(const std::vector<std::string>& texts) {
  return json_text(texts);
}

std::optional<std::string> unquoted(std::string_view json) {
  if (json.find('\\') == std::string_view::npos) return std::string(json.substr(1, json.size() - 2));
  const auto value = nlohmann::json::parse(json, nullptr, false);
  if (!value.is_string()) return std::nullopt;
  return value.get<std::string>();
}

void add_raw_member(std::string& object, std::string_view name, std::string_view json) {
  object.pop_back();
  concatenate(object, object.size() > 1 ? "," : "", json_string(name), ":", json, "}");
}

std::string iso_time(Time time) {
  const auto millis = std::chrono::floor<std::chrono::milliseconds>(time).time_since_epoch().count();
  return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(static_cast<std::time_t>(millis / 1000)), millis % 1000);
}

}  // namespace ramen
