#include "protocol/schema/documents.hpp"

#include <algorithm>
#include <charconv>
#include <stdexcept>

#include "core/text.hpp"
#include "protocol/json_reader.hpp"

namespace ramen::json_schema {
namespace {

/// A `%` that starts no escape stands for itself.
std::string percent_decoded(std::string_view text) {
  std::string out;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char* const at = text.data() + i;
    unsigned char byte = 0;
    const bool is_escape = *at == '%' && i + 2 < text.size() && std::from_chars(at + 1, at + 3, byte, 16).ptr == at + 3;
    out += is_escape ? static_cast<char>(byte) : *at;
    if (is_escape) i += 2;
  }
  return out;
}

}  // namespace

Documents::Documents(std::filesystem::path folder, Schema::ReadFile read)
    : folder_(std::move(folder)), read_(std::move(read)) {}

Location Documents::open(const std::filesystem::path& file) {
  if (const auto known = files_.find(file); known != files_.end()) return {file, &known->second};
  const std::string path = (folder_ / file).string();
  const std::string text = read_(path);
  if (trimmed(text).empty()) throw std::runtime_error(fmt::format("{}: it is empty", path));
  Limits limits;
  limits.json_depth = 256;
  try {
    return {file, &files_.emplace(file, parse(compact_json(text, limits), "#")).first->second};
  } catch (const Error& error) {
    // No flag sets this depth, so the reader's mention of one is left out.
    throw std::runtime_error(fmt::format("{}: {}", path, error.message.substr(0, error.message.find(" (--"))));
  }
}

Location Documents::follow(const std::filesystem::path& from, std::string_view reference) {
  const auto refusal = [reference](std::string_view cause) {
    return std::runtime_error(fmt::format("{} {}", excerpt(reference), cause));
  };
  const auto hash = std::min(reference.find('#'), reference.size());
  const std::string name = percent_decoded(reference.substr(0, hash));
  const std::string pointer = percent_decoded(reference.substr(std::min(hash + 1, reference.size())));
  if (name.find_first_of(std::string_view(":\0", 2)) != name.npos)
    throw refusal("is not a relative path; a URL is never fetched, so put the file in the schema's folder");
  const auto file = name.empty() ? from : (from.parent_path() / name).lexically_normal();
  if (file.is_absolute() || *file.begin() == "..") throw refusal("leaves the schema's folder");

  const Json& root = *open(file).json;
  try {
    return {file, &root.at(Json::json_pointer(pointer))};
  } catch (const Json::exception&) {
    throw refusal(pointer.starts_with('/') ? "refers to nothing" : "needs a JSON pointer after #, as in #/$defs/name");
  }
}

std::string Documents::name_of(const Location& location) const {
  return place_of(*location.json, files_.at(location.file), (folder_ / location.file).string() + '#');
}

}  // namespace ramen::json_schema
