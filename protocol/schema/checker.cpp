#include "protocol/schema/checker.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include "core/error.hpp"

namespace ramen::json_schema {
namespace {

// Work is counted in steps of some tens of nanoseconds. Little is free, since a request may hold many small messages.
constexpr std::size_t free_steps = 2000;
constexpr std::size_t steps_for_node = 16;
constexpr std::size_t steps_for_byte = 32;
constexpr std::size_t bytes_in_step = 16;
constexpr std::size_t pattern_states_in_step = 4;

/// Of subschemas within each other, which is what uses the stack.
constexpr std::size_t most_nesting = 1000;

struct Fault {
  /// How near a value came to fitting, by which one choice of a union is picked to explain its failure.
  enum Nearness : std::uint8_t { wrong_kind, wrong_tag, right_kind };

  const Json* value;
  std::function<std::string()> cause;  ///< Most faults are in choices that do not matter, and are never worded.
  std::size_t nearness = right_kind;   ///< It grows by `right_kind` for each level down to `value`.
  const char* union_keyword = nullptr;
};

using Outcome = std::optional<Fault>;

/// The larger checks are not inlined, so that each level of nesting takes little stack.
class Checker {
 public:
  explicit Checker(std::size_t steps) : steps_left_(steps) {}

  Outcome check(const Node& node, const Json& value) {
    spend(1);
    if (++nesting_ > most_nesting) throw invalid("data", "data is nested too deep to check against its schema");
    Outcome fault = check_tags(node, value);
    if (!fault) fault = check_value(node, value);
    if (!fault && value.is_string()) fault = check_string(node, value);
    if (!fault && value.is_array()) fault = check_array(node, value);
    if (!fault && value.is_object()) fault = check_object(node, value);
    if (!fault) fault = check_combinations(node, value);
    --nesting_;
    return fault;
  }

 private:
  void spend(std::size_t steps) {
    if (steps > steps_left_) throw invalid("data", "data takes too much work to check against its schema");
    steps_left_ -= steps;
  }

  void spend_on(std::string_view text) { spend(1 + text.size() / bytes_in_step); }

  std::string identify(const Json& value) {
    std::string bytes = identity(value);
    spend(bytes.size() / bytes_in_step);
    return bytes;
  }

  bool search(const Pattern& pattern, std::string_view text) {
    spend(2 + pattern.worst_case(text) / pattern_states_in_step);
    return pattern.is_found_in(text);
  }

  Outcome check_part(const Node& node, const Json& part) {
    Outcome fault = check(node, part);
    if (fault) fault->nearness += Fault::right_kind;
    return fault;
  }

  [[gnu::noinline]] Outcome check_tags(const Node& node, const Json& value) {
    if (!value.is_object()) return {};
    for (const auto& tag : node.tags) {
      spend(1);
      const auto member = value.find(tag);
      if (member == value.end()) continue;
      if (Outcome fault = check_choices(*node.properties.at(tag), *member)) {
        fault->nearness = Fault::wrong_tag;
        return fault;
      }
    }
    return {};
  }

  Outcome check_choices(const Node& node, const Json& value) {
    for (const Choices& each : node.choices) {
      if ((each.has_structured || !value.is_structured()) && each.identities.contains(identify(value))) continue;
      return Fault{&value, [&] { return fmt::format("is {}; it must be {}", show(value), each.shown); },
                   Fault::wrong_kind};
    }
    return {};
  }

  [[gnu::noinline]] Outcome check_value(const Node& node, const Json& value) {
    if (node.is_false) return Fault{&value, [] { return "is not allowed"; }, Fault::wrong_kind};
    for (const Assertion& each : node.assertions) {
      spend(3 + each.size());
      if (each.holds_for(value)) continue;
      return Fault{&value, [&] { return each.explain(value); }, each.is_type() ? Fault::wrong_kind : Fault::right_kind};
    }
    if (node.multiple_of && value.is_number() && !is_multiple(value, *node.multiple_of)) {
      return Fault{&value, [&] {
                     return fmt::format("is {}; it must be a multiple of {}", show(value), show(*node.multiple_of));
                   }};
    }
    return check_choices(node, value);
  }

  [[gnu::noinline]] Outcome check_string(const Node& node, const Json& value) {
    const auto& text = value.get_ref<const std::string&>();
    if (node.min_length > 0 || node.max_length < text.size()) {
      spend_on(text);
      const auto length = count_characters(text);
      if (length < node.min_length || length > node.max_length) {
        return Fault{&value, [&node, length] {
                       return length < node.min_length
                                  ? fmt::format("has a length of {}; the least is {}", length, node.min_length)
                                  : fmt::format("has a length of {}; the most is {}", length, node.max_length);
                     }};
      }
    }
    if (node.pattern && !search(*node.pattern, text)) {
      return Fault{
          &value, [&] { return fmt::format("is {}; it must match {}", show(value), excerpt(node.pattern->source())); }};
    }
    if (!node.format) return {};
    spend(4 + text.size() / 4);
    if (node.format->matches(text)) return {};
    return Fault{&value, [&] {
                   return fmt::format("is {}; it must be a {}, such as {}", show(value), node.format->name,
                                      node.format->example);
                 }};
  }

  [[gnu::noinline]] Outcome check_array(const Node& node, const Json& array) {
    for (std::size_t i = 0; i < array.size(); ++i) {
      const Node* rule = i < node.first_items.size() ? node.first_items[i] : node.other_items;
      if (!rule) break;
      if (Outcome fault = check_part(*rule, array[i])) return fault;
    }
    const auto is_wanted = [&](const Json& item) { return !check(*node.contains, item); };
    if (node.contains && std::none_of(array.begin(), array.end(), is_wanted))
      return Fault{&array, [] { return "has no item that fits contains"; }};
    return node.unique_items ? check_unique(array) : Outcome();
  }

  /// With a tree, since a payload could be made to collide in a hash table.
  [[gnu::noinline]] Outcome check_unique(const Json& array) {
    std::map<std::string, std::size_t> seen;
    for (std::size_t i = 0; i < array.size(); ++i) {
      spend(8);
      const auto [entry, is_new] = seen.try_emplace(identify(array[i]), i);
      if (is_new) continue;
      return Fault{&array[i],
                   [first = entry->second] { return fmt::format("repeats item {}; the items must be unique", first); }};
    }
    return {};
  }

  [[gnu::noinline]] Outcome check_object(const Node& node, const Json& object) {
    for (const auto& [name, rule] : node.dependencies) {
      spend(1);
      if (!object.contains(name)) continue;
      if (Outcome fault = check(*rule, object)) return fault;
    }
    if (node.properties.empty() && node.pattern_properties.empty() && !node.other_properties && !node.property_names)
      return {};
    for (const auto& member : object.get_ref<const Json::object_t&>()) {
      if (Outcome fault = check_member(node, object, member.first, member.second)) return fault;
    }
    return {};
  }

  Outcome check_member(const Node& node, const Json& object, const std::string& name, const Json& value) {
    spend_on(name);
    if (node.property_names && check(*node.property_names, Json(name))) {
      return Fault{&object,
                   [&] { return fmt::format("has the property {}, which does not fit propertyNames", excerpt(name)); }};
    }
    const auto property = node.properties.find(name);
    bool is_known = property != node.properties.end();
    if (is_known) {
      if (Outcome fault = check_part(*property->second, value)) return fault;
    }
    for (const auto& [pattern, rule] : node.pattern_properties) {
      if (!search(pattern, name)) continue;
      is_known = true;
      if (Outcome fault = check_part(*rule, value)) return fault;
    }
    if (is_known || !node.other_properties) return {};
    if (!node.other_properties->is_false) return check_part(*node.other_properties, value);
    return Fault{&value, [] { return "is a property that the schema does not allow"; }};
  }

  Outcome check_combinations(const Node& node, const Json& value) {
    Outcome fault = node.reference ? check_reference(*node.reference, value) : Outcome();
    for (auto each = node.all_of.begin(); !fault && each != node.all_of.end(); ++each) fault = check(**each, value);
    if (!fault && !node.any_of.empty()) fault = check_union(node.any_of, value, false);
    if (!fault && !node.one_of.empty()) fault = check_union(node.one_of, value, true);
    if (fault) return fault;
    if (node.negated && !check(*node.negated, value))
      return Fault{&value, [&] { return fmt::format("is {}, which the schema rules out with not", show(value)); }};
    if (!node.condition) return {};
    const Node* branch = check(*node.condition, value) ? node.otherwise : node.then;
    return branch ? check(*branch, value) : Outcome();
  }

  /// Costly outcomes are remembered, or a recursive union would take time exponential in the depth of the data.
  Outcome check_reference(const Node& target, const Json& value) {
    constexpr std::size_t costly = 64;
    if (!value.is_structured()) return check(target, value);
    spend(2);
    const std::pair key(&value, &target);
    if (const auto known = remembered_.find(key); known != remembered_.end()) return known->second;
    const std::size_t steps_before = steps_left_;
    Outcome fault = check(target, value);
    if (steps_before - steps_left_ >= costly) {
      spend(16);
      remembered_.emplace(key, fault);
    }
    return fault;
  }

  Outcome check_union(const Node::List& choices, const Json& value, bool only_one) {
    Outcome nearest;
    bool fits = false;
    for (const Node* choice : choices) {
      if (Outcome fault = check(*choice, value)) {
        if (!nearest || fault->nearness > nearest->nearness) nearest = std::move(fault);
      } else if (!only_one) {
        return {};
      } else if (std::exchange(fits, true)) {
        return Fault{&value, [] { return "fits more than one choice in oneOf"; }};
      }
    }
    if (fits) return {};
    nearest->union_keyword = only_one ? "oneOf" : "anyOf";
    return nearest;
  }

  std::size_t steps_left_;
  std::size_t nesting_ = 0;
  std::map<std::pair<const Json*, const Node*>, Outcome> remembered_;
};

}  // namespace

std::optional<std::string> find_fault(const Rules& rules, const Json& data, std::size_t bytes) {
  Checker checker(free_steps + steps_for_node * rules.nodes.size() + steps_for_byte * bytes);
  const Outcome fault = checker.check(rules.nodes.front(), data);
  if (!fault) return std::nullopt;
  std::string text = fmt::format("{} {}", place_of(*fault->value, data, "data"), fault->cause());
  if (fault->union_keyword) text += fmt::format(" (no choice in {} fits; this is the nearest)", fault->union_keyword);
  return text;
}

}  // namespace ramen::json_schema
