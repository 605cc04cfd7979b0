#include "protocol/schema/compiler.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <stdexcept>

#include "protocol/schema/documents.hpp"

namespace ramen::json_schema {
namespace {

/// They constrain data in some draft, so to pass over them would let in what the author meant to keep out.
constexpr std::array<std::string_view, 12> unsupported_keywords{
    "$dynamicRef", "$recursiveRef", "dependentRequired", "dependentSchemas",
    "disallow",    "divisibleBy",   "extends",           "maxContains",
    "minContains", "prefixItems",   "unevaluatedItems",  "unevaluatedProperties"};

constexpr std::array<std::string_view, 7> type_names{"array",  "boolean", "integer", "null",
                                                     "number", "object",  "string"};

void require(bool condition, std::string_view what) {
  if (!condition) throw std::runtime_error(fmt::format("it must be {}", what));
}

const std::string& text_in(const Json& operand) {
  require(operand.is_string(), "a string");
  return operand.get_ref<const std::string&>();
}

const Json::object_t& members_in(const Json& operand) {
  require(operand.is_object(), "an object");
  return operand.get_ref<const Json::object_t&>();
}

std::size_t count_in(const Json& operand) {
  require(operand.is_number_integer() && operand.get<std::int64_t>() >= 0, "a whole number from 0 to 2^63 - 1");
  return operand.get<std::size_t>();
}

Assertion required_in(const Json& operand) {
  require(operand.is_array() && std::all_of(operand.begin(), operand.end(), std::mem_fn(&Json::is_string)),
          "an array of names");
  return {"required", operand};
}

Assertion types_in(const Json& operand) {
  const auto is_name = [](const Json& name) {
    return name.is_string() && std::ranges::count(type_names, name.get_ref<const std::string&>()) > 0;
  };
  Json names = Json::array();
  for (const Json& name : operand) {
    if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
  }
  require(!operand.is_object() && !names.empty() && std::all_of(names.begin(), names.end(), is_name),
          fmt::format("one or more of {}", fmt::join(type_names, ", ")));
  return {"type", names};
}

Choices choices_in(const Json& values) {
  constexpr std::size_t most_shown = 5;
  require(values.is_array() && !values.empty(), "an array that is not empty");
  Choices choices;
  std::vector<std::string> shown;
  for (const Json& value : values) {
    choices.identities.insert(identity(value));
    choices.has_structured |= value.is_structured();
    if (shown.size() < most_shown) shown.push_back(show(value) + (value.is_structured() ? " as in the schema" : ""));
  }
  if (values.size() > most_shown) shown.push_back(fmt::format("and {} more", values.size() - most_shown));
  choices.shown = fmt::format("{}{}", values.size() > 1 ? "one of " : "", fmt::join(shown, ", "));
  return choices;
}

bool has_one_value(const Json& schema) {
  return schema.contains("const") || (schema.contains("enum") && schema.at("enum").size() == 1);
}

/// The subschemas that apply to the same value as `node` does.
Node::List applied_in_place(const Node& node) {
  Node::List all{node.reference, node.negated, node.condition, node.then, node.otherwise};
  for (const auto* list : {&node.all_of, &node.any_of, &node.one_of}) all.insert(all.end(), list->begin(), list->end());
  for (const auto& dependency : node.dependencies) all.push_back(dependency.second);
  std::erase(all, nullptr);
  return all;
}

/// Works from a list, since references may chain further than the stack would go.
class Compiler {
 public:
  Compiler(const std::filesystem::path& path, const Schema::ReadFile& read) : documents_(path.parent_path(), read) {
    node_at(documents_.open(path.filename()), false);
  }

  std::unique_ptr<const Rules> run() {
    while (!tasks_.empty()) {
      task_ = std::move(tasks_.back());
      tasks_.pop_back();
      read_schema();
    }
    refuse_cycles();
    return std::move(rules_);
  }

 private:
  struct Task {
    Node* node = nullptr;
    Location location;
    bool has_other_base = false;  ///< It is under an `$id` that would change what a `$ref` means.
  };

  const Node* node_at(const Location& location, bool has_other_base) {
    Node*& node = nodes_[location.json];
    if (!node) {
      node = &rules_->nodes.emplace_back();
      locations_.emplace(node, location);
      tasks_.push_back({node, location, has_other_base});
    }
    return node;
  }

  const Node* subschema(const Json& json) { return node_at({task_.location.file, &json}, task_.has_other_base); }

  Node::List subschemas(const Json& operand) {
    require(operand.is_array() && !operand.empty(), "an array of schemas that is not empty");
    Node::List list;
    for (const Json& each : operand) list.push_back(subschema(each));
    return list;
  }

  [[noreturn]] void fail(const Location& location, std::string_view cause) const {
    throw std::runtime_error(fmt::format("{}: {}", documents_.name_of(location), cause));
  }

  void read_schema() {
    const auto& file = task_.location.file;
    const Json& schema = *task_.location.json;
    if (schema.is_boolean()) {
      task_.node->is_false = !schema.get<bool>();
      return;
    }
    if (!schema.is_object()) fail(task_.location, "a schema must be an object, true or false");
    if (const auto id = schema.find("$id"); id != schema.end() && &schema != documents_.open(file).json)
      task_.has_other_base |= id->is_string() && !text_in(*id).starts_with('#');
    for (const auto& [keyword, operand] : members_in(schema)) {
      try {
        if (std::ranges::count(unsupported_keywords, keyword) > 0)
          throw std::runtime_error("this keyword is not supported; use those of draft 7");
        read_value_keyword(keyword, operand, schema, *task_.node);
        read_part_keyword(keyword, operand, schema, *task_.node);
        read_combining_keyword(keyword, operand, *task_.node);
      } catch (const std::runtime_error& error) {
        fail({file, &operand}, error.what());
      }
    }
  }

  static void read_value_keyword(const std::string& keyword, const Json& operand, const Json& schema, Node& node) {
    if (keyword == "type") {
      node.assertions.insert(node.assertions.begin(), types_in(operand));
    } else if (keyword == "required") {
      node.assertions.push_back(required_in(operand));
    } else if (keyword == "minimum" || keyword == "maximum") {
      require(operand.is_number(), "a number");
      node.assertions.emplace_back(keyword, operand);
    } else if (keyword == "exclusiveMinimum" || keyword == "exclusiveMaximum") {
      // In draft 4 it is a switch on the inclusive bound.
      const auto inclusive = schema.find(keyword == "exclusiveMinimum" ? "minimum" : "maximum");
      const Json& bound = operand.is_boolean() && inclusive != schema.end() ? *inclusive : operand;
      require(bound.is_number(), "a number");
      if (!operand.is_boolean() || operand.get<bool>()) node.assertions.emplace_back(keyword, bound);
    } else if (keyword == "minItems" || keyword == "maxItems" || keyword == "minProperties" ||
               keyword == "maxProperties") {
      node.assertions.emplace_back(keyword, static_cast<std::int64_t>(count_in(operand)));
    } else if (keyword == "multipleOf") {
      require(operand.is_number() && operand.get<double>() > 0, "a number above 0");
      node.multiple_of.emplace(operand);
    } else if (keyword == "enum") {
      node.choices.push_back(choices_in(operand));
    } else if (keyword == "const") {
      node.choices.push_back(choices_in(Json::array_t(1, operand)));
    } else if (keyword == "minLength") {
      node.min_length = count_in(operand);
    } else if (keyword == "maxLength") {
      node.max_length = count_in(operand);
    } else if (keyword == "pattern") {
      node.pattern.emplace(text_in(operand));
    } else if (keyword == "format") {
      node.format = find_format(text_in(operand));
    } else if (keyword == "uniqueItems") {
      require(operand.is_boolean(), "true or false");
      node.unique_items = operand.get<bool>();
    }
  }

  void read_part_keyword(const std::string& keyword, const Json& operand, const Json& schema, Node& node) {
    if (keyword == "items" && operand.is_array()) {
      node.first_items = subschemas(operand);
      if (schema.contains("additionalItems")) node.other_items = subschema(schema.at("additionalItems"));
    } else if (keyword == "items") {
      node.other_items = subschema(operand);
    } else if (keyword == "contains") {
      node.contains = subschema(operand);
    } else if (keyword == "properties") {
      for (const auto& [name, rule] : members_in(operand)) {
        node.properties.emplace(name, subschema(rule));
        if (has_one_value(rule)) node.tags.push_back(name);
      }
    } else if (keyword == "patternProperties") {
      for (const auto& [source, rule] : members_in(operand))
        node.pattern_properties.emplace_back(Pattern(source), subschema(rule));
    } else if (keyword == "additionalProperties") {
      node.other_properties = subschema(operand);
    } else if (keyword == "propertyNames") {
      node.property_names = subschema(operand);
    }
  }

  void read_combining_keyword(const std::string& keyword, const Json& operand, Node& node) {
    if (keyword == "$ref") {
      if (task_.has_other_base) throw std::runtime_error("it is under a subschema's $id, which is not supported");
      node.reference = node_at(documents_.follow(task_.location.file, text_in(operand)), false);
    } else if (keyword == "$defs" || keyword == "definitions") {
      for (const auto& definition : members_in(operand)) subschema(definition.second);
    } else if (keyword == "allOf") {
      node.all_of = subschemas(operand);
    } else if (keyword == "anyOf") {
      node.any_of = subschemas(operand);
    } else if (keyword == "oneOf") {
      node.one_of = subschemas(operand);
    } else if (keyword == "not") {
      node.negated = subschema(operand);
    } else if (keyword == "if") {
      node.condition = subschema(operand);
    } else if (keyword == "then") {
      node.then = subschema(operand);
    } else if (keyword == "else") {
      node.otherwise = subschema(operand);
    } else if (keyword == "dependencies") {
      for (const auto& [name, rule] : members_in(operand))
        node.dependencies.emplace_back(name, rule.is_array() ? requiring(rule) : subschema(rule));
    }
  }

  const Node* requiring(const Json& names) {
    Node& node = rules_->nodes.emplace_back();
    node.assertions.push_back(required_in(names));
    return &node;
  }

  void refuse_cycles() const {
    std::map<const Node*, bool> is_done;
    std::vector<std::pair<const Node*, Node::List>> trail;
    const auto enter = [&](const Node* node) {
      const auto [entry, is_new] = is_done.emplace(node, false);
      if (is_new) {
        trail.emplace_back(node, applied_in_place(*node));
      } else if (!entry->second) {
        fail(locations_.at(node), "$ref leads back here without going into a property or an item, so it never ends");
      }
    };
    for (const Node& start : rules_->nodes) {
      for (enter(&start); !trail.empty();) {
        auto& [node, rest] = trail.back();
        if (rest.empty()) {
          is_done[node] = true;
          trail.pop_back();
        } else {
          const Node* next = rest.back();
          rest.pop_back();
          enter(next);
        }
      }
    }
  }

  Documents documents_;
  std::unique_ptr<Rules> rules_ = std::make_unique<Rules>();
  std::map<const Json*, Node*> nodes_;
  std::map<const Node*, Location> locations_;
  std::vector<Task> tasks_;
  Task task_;
};

}  // namespace

std::unique_ptr<const Rules> compile(const std::filesystem::path& path, const Schema::ReadFile& read) {
  return Compiler(path, read).run();
}

}  // namespace ramen::json_schema
