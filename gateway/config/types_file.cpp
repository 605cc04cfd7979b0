#include "gateway/config/types_file.hpp"

#include <filesystem>
#include <set>

#include "gateway/base/files.hpp"
#include "gateway/config/bad_value.hpp"
#include "gateway/config/load.hpp"
#include "gateway/config/toml_file.hpp"
#include "gateway/config/values.hpp"
#include "protocol/fields.hpp"
#include "protocol/schema.hpp"

namespace ramen {
namespace {

/// `Schema` keeps references within the folder as they are written. This does the same for symbolic links.
std::shared_ptr<const Schema> load_schema(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  return Schema::load(path, [&path](const fs::path& file) {
    if (std::error_code unreadable;
        file.lexically_normal() != path.lexically_normal() && fs::exists(file, unreadable)) {
      const auto within = fs::canonical(file).lexically_relative(fs::canonical(fs::absolute(path).parent_path()));
      if (*within.begin() == "..")
        throw std::runtime_error(fmt::format("{} leaves the schema's folder by a symbolic link", file.string()));
    }
    return read_file(file);
  });
}

/// Reads the tables of one file.
class TypesReader {
 public:
  TypesReader(const std::string& path, const Limits& limits)
      : folder_(std::filesystem::path(path).parent_path()), limits_(limits) {}

  /// Throws `std::exception`, and leaves in `line` and `key` where it was.
  MessageTypes read(const toml::table& file) {
    for (const auto& [written, node] : file) {
      point_at(written);
      if (key == "type" && node.is_array() && node.as_array()->empty()) continue;
      if (key != "type" || !node.is_array_of_tables())
        throw std::runtime_error("each type must start with [[type]], in two pairs of brackets");
      for (const toml::node& table : *node.as_array()) read_type(*table.as_table());
    }
    return std::move(types_);
  }

  std::size_t line = 0;
  std::string key;

 private:
  struct Draft {
    std::string name;
    MessageType type;
    bool dedup_by_name = false;
  };

  void point_at(const toml::key& written) {
    line = written.source().begin.line;
    key = lower_case(written.str());
  }

  void read_type(const toml::table& table) {
    Draft draft;
    std::set<std::string> given;
    for (const auto& [written, node] : table) {
      point_at(written);
      if (!given.insert(key).second) throw std::runtime_error("it is given twice");
      read_key(node, draft);
    }
    line = table.source().begin.line;
    key = "type";
    if (draft.name.empty()) throw std::runtime_error("it needs a name");
    if (draft.dedup_by_name) draft.type.dedup_key = draft.name;
    types_.emplace(draft.name, std::move(draft.type));
  }

  void read_key(const toml::node& node, Draft& draft) const {
    if (key == "name") {
      check_name(key, draft.name = string_in(node), limits_);
      if (types_.contains(draft.name))
        throw std::runtime_error(fmt::format("an earlier type is also named {}", excerpt(draft.name)));
    } else if (key == "priority") {
      draft.type.priority = parse_priority(scalar_in(node));
    } else if (key == "ttl") {
      draft.type.ttl = parse_ttl(scalar_in(node), limits_);
    } else if (key == "dedup" && node.is_boolean()) {
      draft.dedup_by_name = node.as_boolean()->get();
    } else if (key == "dedup") {
      if (!node.is_string()) throw std::runtime_error("it must be a string key, or true to use the name as the key");
      check_name(key, draft.type.dedup_key = string_in(node), limits_);
    } else if (key == "retain") {
      draft.type.retain = values::parse_switch(scalar_in(node));
    } else if (key == "schema") {
      draft.type.schema = load_schema(folder_ / string_in(node));
    } else {
      throw std::runtime_error("unknown key; the keys are name, priority, ttl, dedup, retain, schema");
    }
  }

  static std::string scalar_in(const toml::node& node) {
    const auto text = scalar_text(node);
    if (!text) throw std::runtime_error("it must be one string, number or boolean");
    if (trimmed(*text).empty()) throw std::runtime_error("it is empty");
    return *text;
  }

  static std::string string_in(const toml::node& node) {
    if (!node.is_string()) throw std::runtime_error("it must be a string");
    return scalar_in(node);
  }

  std::filesystem::path folder_;
  const Limits& limits_;
  MessageTypes types_;
};

}  // namespace

MessageTypes read_types(const std::string& path, const Limits& limits) {
  if (path.empty()) return {};
  const toml::table file = parse_toml_file(path);
  TypesReader reader(path, limits);
  try {
    return reader.read(file);
  } catch (const std::exception& error) {
    throw UsageError(describe_fault(fmt::format("{}:{}: {}", path, reader.line, truncated(reader.key, 64)), error));
  }
}

}  // namespace ramen
