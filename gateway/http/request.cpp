#include "gateway/http/request.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"
#include "gateway/net/url.hpp"

namespace ramen {

std::optional<std::string_view> Request::header(std::string_view name) const {
  const auto found = std::ranges::find(headers, name, &Fields::value_type::first);
  if (found == headers.end()) return std::nullopt;
  return found->second;
}

bool Request::header_has(std::string_view name, std::string_view token) const {
  const auto is_token = [token](std::string_view item) { return equal_ignoring_case(trimmed(item), token); };
  return std::ranges::any_of(headers, [&](const auto& field) {
    return field.first == name && std::ranges::any_of(split(field.second, ','), is_token);
  });
}

bool Request::accepts_encoding(std::string_view coding) const {
  for (const auto& [name, value] : headers) {
    if (name != "accept-encoding") continue;
    for (const auto item : split(value, ',')) {
      const auto parts = split(item, ';');
      if (!equal_ignoring_case(trimmed(parts.front()), coding)) continue;
      // A weight of nothing but zeros, as in "gzip;q=0.0", refuses it.
      return parts.size() == 1 || parts.back().find_first_of("123456789") != item.npos;
    }
  }
  return false;
}

std::optional<std::string_view> Request::parameter(std::string_view name) const {
  std::optional<std::string_view> found;
  for (const auto& [key, value] : query) {
    if (key != name) continue;
    if (found && *found != value) throw invalid(name, "{} is in the query more than once", name);
    found = value;
  }
  return found;
}

std::size_t Request::footprint() const {
  std::size_t bytes = path.size() + body.size();
  for (const Fields* fields : {&query, &headers}) {
    bytes += fields->capacity() * sizeof(Fields::value_type);
    for (const auto& [name, value] : *fields) bytes += name.size() + value.size();
  }
  return bytes;
}

void Request::split_target() {
  if (const auto mark = path.find('?'); mark != std::string::npos) {
    const std::string text = path.substr(mark + 1);
    path.resize(mark);
    for (const auto pair : split(text, '&')) {
      const auto equals = std::min(pair.find('='), pair.size());
      std::string key = decode_url_part(pair.substr(0, equals), "query");
      auto value = percent_decode(pair.substr(std::min(equals + 1, pair.size())), true);
      if (!value) throw invalid("url", "{} in the query has a % that is not followed by two hex digits", excerpt(key));
      query.emplace_back(std::move(key), std::move(*value));
    }
  }
  // A proxy may send the whole URL.
  if (const auto scheme = path.starts_with('/') ? path.npos : path.find("://"); scheme != path.npos) {
    path.erase(0, path.find('/', scheme + 3));
    if (path.empty()) path = "/";
  }
}

std::string decode_url_part(std::string_view text, std::string_view where) {
  auto decoded = percent_decode(text, false);
  if (!decoded) throw invalid("url", "the {} has a % that is not followed by two hex digits", where);
  return std::move(*decoded);
}

}  // namespace ramen
