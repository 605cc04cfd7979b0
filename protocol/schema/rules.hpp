#pragma once

#include <deque>
#include <limits>
#include <optional>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "core/text.hpp"
#include "protocol/schema/assertion.hpp"
#include "protocol/schema/pattern.hpp"
#include "protocol/schema/value.hpp"

namespace ramen::json_schema {

/// The values of an `enum` or a `const`.
struct Choices {
  std::unordered_set<std::string> identities;
  bool has_structured = false;
  std::string shown;
};

/// One schema or subschema, ready to check with. A pointer is null where its keyword was not given.
struct Node {
  using List = std::vector<const Node*>;

  bool is_false = false;
  std::vector<Assertion> assertions;
  std::vector<Choices> choices;
  std::optional<Json> multiple_of;

  std::size_t min_length = 0;
  std::size_t max_length = std::numeric_limits<std::size_t>::max();
  std::optional<Pattern> pattern;
  const Format* format = nullptr;

  List first_items;
  const Node* other_items = nullptr;
  const Node* contains = nullptr;
  bool unique_items = false;

  TextMap<const Node*> properties;
  std::vector<std::string> tags;  ///< The properties with one allowed value, which tell a union's choices apart.
  std::vector<std::pair<Pattern, const Node*>> pattern_properties;
  const Node* other_properties = nullptr;
  const Node* property_names = nullptr;
  std::vector<std::pair<std::string, const Node*>> dependencies;

  const Node* reference = nullptr;
  List all_of;
  List any_of;
  List one_of;
  const Node* negated = nullptr;
  const Node* condition = nullptr;
  const Node* then = nullptr;
  const Node* otherwise = nullptr;
};

/// A schema with all that it refers to. The first node is its root.
struct Rules {
  std::deque<Node> nodes;
};

}  // namespace ramen::json_schema
