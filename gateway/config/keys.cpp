#include "gateway/config/keys.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <stdexcept>

#include "gateway/base/files.hpp"
#include "gateway/config/bad_value.hpp"

namespace ramen {
namespace {

std::string_view without_comment(std::string_view line) {
  for (auto mark = line.find('#'); mark != line.npos; mark = line.find('#', mark + 1)) {
    if (mark == 0 || line[mark - 1] == ' ' || line[mark - 1] == '\t') return trimmed(line.substr(0, mark));
  }
  return trimmed(line);
}

/// Calls `read` with each line that is not blank or a comment, and puts the line's place before what it throws.
template <class Read>
void read_key_lines(const std::string& path, Read read) {
  const std::string text = read_file(path);
  if (trimmed(text).empty()) throw std::runtime_error(fmt::format("{} is empty", path));
  std::size_t number = 0;
  for (const auto piece : split(text, '\n')) {
    for (const auto line : split(piece.substr(0, piece.find_last_not_of('\r') + 1), '\r')) {
      ++number;
      try {
        if (const auto content = without_comment(line); !content.empty()) read(content);
      } catch (const std::runtime_error& error) {
        throw std::runtime_error(fmt::format("{}:{}: the key {}", path, number, error.what()));
      }
    }
  }
}

}  // namespace

std::string parse_secret(std::string_view text, std::size_t least_bytes) {
  text = trimmed(text);
  if (text.empty()) throw BadValue("is empty");
  if (!std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) {
    throw BadValue("is not one line of printable ASCII; a file must be saved as ASCII or UTF-8");
  }
  if (text.starts_with('"') || text.starts_with('\'')) throw BadValue("is in quotes; leave them out");
  if (text.starts_with("-n ")) throw BadValue("starts with -n, which an echo has printed; write it with printf");
  if (text.size() < least_bytes) {
    throw BadValue(
        fmt::format("is too short: it must have {} bytes or more; `openssl rand -hex 32` makes one", least_bytes));
  }
  return std::string(text);
}

ApiKey parse_api_key(std::string_view text) {
  std::string line(text);
  std::ranges::replace_if(line, [](char c) { return c == '\t' || c == ','; }, ' ');
  line = parse_secret(line);
  if (line.starts_with('#')) throw BadValue("is a comment, since it starts with #");
  const auto key_end = std::min(line.find(' '), line.size());
  ApiKey key{parse_secret(line.substr(0, key_end), least_api_key_bytes), {}};
  const std::string scopes = lower_case(line.substr(key_end));
  for (const auto word : split(scopes, ' ')) {
    if (word.empty()) continue;
    const auto* scope = std::ranges::find(scope_names, word);
    if (scope == scope_names.end()) {
      throw BadValue(
          fmt::format("is followed by a word that is no scope; the scopes are {}", fmt::join(scope_names, ", ")));
    }
    key.scopes.set(static_cast<std::size_t>(scope - scope_names.begin()));
  }
  if (key.scopes.none()) key.scopes = all_scopes;
  return key;
}

std::string read_secret_file(const std::string& path, std::size_t least_bytes) {
  std::string secret;
  read_key_lines(path, [&](std::string_view line) {
    if (!secret.empty()) throw std::runtime_error("goes on to a second line; the file must hold one, on one line");
    secret = parse_secret(line, least_bytes);
  });
  if (secret.empty()) throw std::runtime_error(fmt::format("{} holds only comments, which begin with #", path));
  return secret;
}

std::vector<ApiKey> read_api_key_file(const std::string& path) {
  std::vector<ApiKey> keys;
  TextMap<Scopes> seen;
  read_key_lines(path, [&](std::string_view line) {
    const ApiKey& key = keys.emplace_back(parse_api_key(line));
    if (seen.emplace(key.text, key.scopes).first->second != key.scopes)
      throw BadValue("is on an earlier line too, with other scopes");
  });
  return keys;
}

}  // namespace ramen
