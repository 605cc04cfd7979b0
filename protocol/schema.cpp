#include "protocol/schema.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <deque>
#include <map>
#include <set>

#include "core/text.hpp"
#include "protocol/json_reader.hpp"
#include "protocol/json_text.hpp"
#include "protocol/schema/guard.hpp"

namespace ramen {
namespace json_schema {
namespace {

/// An integer if it is whole and valijson can hold it as one.
Json number_in(std::string_view text) {
  std::int64_t integer = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), integer);
  if (error == std::errc() && end == text.data() + text.size()) return integer;
  const double number = std::strtod(std::string(text).c_str(), nullptr);
  return std::trunc(number) == number && std::abs(number) < 0x1p63 ? Json(static_cast<std::int64_t>(number))
                                                                   : Json(number);
}

/// Unlike nlohmann's parser, it refuses a repeated key, which could hide a value from the check.
Json read_value(JsonReader& reader, std::string_view root, Path& path) {
  const auto fault = [&](std::string_view cause) { return invalid("data", "{}: {}", place_of(root, path), cause); };
  const auto read_at = [&](const std::string& key) {
    path.push_back('[' + key + ']');
    Json inner = read_value(reader, root, path);
    path.pop_back();
    return inner;
  };
  const auto text_of = [&](std::string_view quoted) {
    if (auto text = unquoted(quoted)) return std::move(*text);
    throw fault("It holds half of a surrogate pair.");
  };
  Json value;
  if (const auto kind = reader.peek(); kind == JsonReader::Kind::object) {
    value = Json::object();
    reader.read_any_object([&](std::string_view quoted) {
      const std::string key = text_of(quoted);
      if (!value.emplace(key, read_at(key)).second)
        throw fault(fmt::format("It has the property {} twice.", excerpt(key)));
    });
  } else if (kind == JsonReader::Kind::array) {
    value = Json::array();
    reader.read_array([&] { value.push_back(read_at(std::to_string(value.size()))); });
  } else if (kind == JsonReader::Kind::string) {
    std::string quoted;
    reader.copy_value(quoted);
    value = text_of(quoted);
  } else if (kind == JsonReader::Kind::number) {
    value = number_in(reader.read_number());
    if (std::isinf(value.get<double>())) throw fault("It is too large for a double.");
  } else if (!reader.skip_null()) {
    value = reader.read_boolean();
  }
  return value;
}

Json parse(std::string_view json, std::string_view root) {
  JsonReader reader(json, Limits());
  Path path(1);
  return read_value(reader, root, path);
}

bool is_among(std::string_view keyword, std::string_view keywords) {
  return std::ranges::count(split(keywords, ' '), keyword) > 0;
}

std::string percent_decoded(std::string text) {
  for (auto at = text.find('%'); at != text.npos && at + 2 < text.size(); at = text.find('%', at + 1))
    text.replace(at, 3, 1, valijson::internal::json_pointer::decodePercentEncodedChar(text.substr(at + 1, 2)));
  return text;
}

/// Gives valijson a guarded copy of each schema that it asks for. Every target of a `$ref` is a document of its own, a
/// part, since valijson takes the same pointer in two files for the same subschema.
class Loader {
 public:
  Loader(const std::filesystem::path& path, const Schema::ReadFile& read) : folder_(path.parent_path()), read_(read) {
    part_for(path.filename(), "");
  }

  std::unique_ptr<const Rules> load() {
    auto rules = std::make_unique<Rules>();
    valijson::SchemaParser parser;
    parser.addConstraintBuilder("guard", new Builder(guards_));
    const void* const stack = __builtin_frame_address(0);
    const auto fetch = [&](const std::string& uri) {
      const std::size_t index = std::stoul(uri.substr(scheme.size()));
      Part& part = parts_.at(index);
      place_ = (folder_ / part.file).string() + '#' + part.pointer;
      if (is_too_deep(stack)) throw std::runtime_error("the references to it are nested too deep");
      part.copy = guarded(*part.schema, {index, place_});
      return &part.copy;
    };
    try {
      const Json root{{"allOf", {{{"$ref", fmt::format("{}0", scheme)}}}}};
      parser.populateSchema(Adapter(root), rules->schema, fetch, [](const Json*) {});
    } catch (const std::exception& error) {
      const std::string_view cause = error.what();  // nlohmann's start with a code in brackets.
      throw std::runtime_error(
          fmt::format("{}: {}", place_, cause.substr(cause.starts_with("[json") ? cause.find(' ') + 1 : 0)));
    }
    for (const Guard& each : guards_) rules->size += 1 + each.names;
    return rules;
  }

 private:
  static constexpr std::string_view scheme = "part://";

  struct Part {
    std::filesystem::path file;
    std::string pointer;
    const Json* schema = nullptr;
    std::set<std::size_t> applies{};  ///< The parts that it applies to the same value.
    Json copy{};
  };

  struct Position {
    std::size_t part = 0;
    std::string place;
    bool is_same_value = true;  ///< As the part is applied to.
    bool is_under_id = false;
  };

  struct Builder final : valijson::ConstraintBuilder {
    explicit Builder(const std::vector<Guard>& all) : guards(all) {}
    Guard* make(const Value& index) const override {
      return new Guard(guards.at(static_cast<std::size_t>(index.getInteger())));
    }
    const std::vector<Guard>& guards;
  };

  Json add_guard(std::vector<Test> tests, std::size_t names = 0) {
    guards_.emplace_back().tests = std::move(tests);
    guards_.back().names = names;
    return {{"guard", guards_.size() - 1}};
  }

  /// What is not copied is an annotation. valijson applies `allOf` first, so the guard goes there.
  Json guarded(const Json& schema, Position at) {
    if (schema == true) return add_guard({});
    if (schema == false) return add_guard({[](const Value&, const Path&) { return "The schema does not allow it."; }});
    place_ = at.place;
    if (!schema.is_object()) throw std::runtime_error("a schema must be an object, true or false");
    at.is_under_id |= &schema != &files_.at(parts_[at.part].file) && !schema.value("$id", "#").starts_with('#');

    Json copy{{"allOf", {nullptr}}};
    Json patterns = Json::array();
    std::vector<Test> tests;
    std::size_t names = 0;
    for (const auto& [keyword, operand] : schema.get_ref<const Json::object_t&>()) {
      Position inner = at;
      place_ = inner.place += '/' + keyword;
      inner.is_same_value &= is_among(keyword, "$ref allOf anyOf oneOf not if then else dependencies");
      const auto below = [&inner](const std::string& key) {
        return Position{inner.part, inner.place + '/' + key, inner.is_same_value, inner.is_under_id};
      };
      if (is_among(keyword,
                   "$dynamicRef $recursiveRef dependentRequired dependentSchemas disallow divisibleBy extends "
                   "maxContains minContains prefixItems unevaluatedItems unevaluatedProperties")) {
        throw std::runtime_error("this keyword is not supported; those of draft 7 are");
      } else if (keyword == "$ref") {
        copy["allOf"].push_back({{"$ref", refer(operand, inner)}});  // valijson would ignore the keywords beside it.
      } else if (is_among(keyword, "allOf anyOf oneOf") || (keyword == "items" && operand.is_array())) {
        if (!operand.is_array() || operand.empty()) throw std::runtime_error("it must be an array that is not empty");
        for (const auto& item : operand.items()) copy[keyword].push_back(guarded(item.value(), below(item.key())));
      } else if (is_among(keyword, "items additionalItems additionalProperties contains not if then else")) {
        copy[keyword] = guarded(operand, inner);
      } else if (keyword == "propertyNames") {  // valijson gives no error for it.
        copy["allOf"].push_back(
            {{"if", {{keyword, guarded(operand, inner)}}}, {"else", add_guard({blame_property_name()})}});
      } else if (is_among(keyword, "properties dependencies patternProperties")) {
        if (!operand.is_object()) throw std::runtime_error("it must be an object");
        for (const auto& [name, member] : operand.get_ref<const Json::object_t&>()) {
          const bool is_list = keyword == "dependencies" && member.is_array();
          names += 1 + (is_list ? member.size() : 0);
          place_ = below(name).place;
          if (keyword != "patternProperties") {
            copy[keyword][name] = is_list ? Json(member.get<std::vector<std::string>>()) : guarded(member, below(name));
            continue;
          }
          // A condition on each key takes the place of valijson's std::regex.
          patterns.push_back(add_guard({test_key(name)}));
          copy["allOf"].push_back(
              {{"additionalProperties", {{"if", patterns.back()}, {"then", guarded(member, below(name))}}}});
        }
      } else if (is_among(keyword,
                          "type required minimum maximum exclusiveMinimum exclusiveMaximum minItems maxItems "
                          "minProperties maxProperties")) {
        valijson::Schema trial;  // Parsed alone, a bad operand has a place.
        valijson::SchemaParser().populateSchema(Adapter(Json{{keyword, operand}}), trial);
        copy[keyword] = operand;
        if (keyword == "required") names += operand.size();
      } else if (Test test = test_for(keyword, operand)) {
        tests.push_back(std::move(test));
      }
    }

    // To valijson, no number from 2^63 up is an integer.
    if (const auto type = copy.find("type");
        type != copy.end() && std::count(type->begin(), type->end(), "number") == 0) {
      if (std::count(type->begin(), type->end(), "integer") > 0) tests.push_back(test_whole());
      std::replace(type->begin(), type->end(), Json("integer"), Json("number"));
    }
    if (const auto rest = copy.find("additionalProperties"); rest != copy.end() && !patterns.empty())
      *rest = {{"if", {{"anyOf", patterns}}}, {"else", *rest}};
    // valijson visits these even if nothing is asked of them, which has to be counted.
    if (copy.contains("properties")) copy.emplace("additionalProperties", add_guard({}));
    if (copy.contains("items")) copy.emplace("additionalItems", add_guard({}));
    // It copies these keywords' errors outwards at each level, so a guard that comes last thins them.
    if (copy.contains("anyOf") || copy.contains("oneOf") || copy.contains("if")) copy.update(add_guard({}));
    copy["allOf"][0] = add_guard(std::move(tests), names);
    return copy;
  }

  std::string refer(const std::string& reference, const Position& from) {
    const auto refusal = [&](std::string_view cause) {
      return std::runtime_error(fmt::format("{} {}", excerpt(reference), cause));
    };
    if (from.is_under_id) throw refusal("is under a subschema's $id, which is not supported");
    const auto hash = std::min(reference.find('#'), reference.size());
    const std::string name = percent_decoded(reference.substr(0, hash));
    if (name.find_first_of(std::string_view(":\0", 2)) != name.npos)
      throw refusal("is not a relative path; a URL is never fetched, so put the file in the schema's folder");
    auto file = parts_[from.part].file;
    if (!name.empty()) file = (file.parent_path() / name).lexically_normal();
    if (file.is_absolute() || *file.begin() == "..") throw refusal("leaves the schema's folder");
    const std::string pointer = percent_decoded(reference.substr(std::min(hash + 1, reference.size())));
    if (!pointer.empty() && pointer[0] != '/') throw refusal("needs a JSON pointer after #, as in #/$defs/name");

    const std::size_t target = part_for(file, pointer);
    if (std::set<std::size_t> seen; from.is_same_value) {
      if (leads_to(target, from.part, seen)) throw refusal("comes back here for the same value, so it never ends");
      parts_[from.part].applies.insert(target);
    }
    return fmt::format("{}{}", scheme, target);
  }

  bool leads_to(std::size_t from, std::size_t to, std::set<std::size_t>& seen) const {
    const auto leads_on = [&](std::size_t next) { return seen.insert(next).second && leads_to(next, to, seen); };
    return from == to || std::ranges::any_of(parts_[from].applies, leads_on);
  }

  std::size_t part_for(const std::filesystem::path& file, const std::string& pointer) {
    if (!files_.contains(file)) files_.emplace(file, read_document((folder_ / file).string()));
    const Json::json_pointer within(pointer);
    if (!files_.at(file).contains(within)) throw std::runtime_error(excerpt(pointer) + " refers to nothing");
    const Json* const schema = &files_.at(file).at(within);
    const auto index = static_cast<std::size_t>(std::ranges::find(parts_, schema, &Part::schema) - parts_.begin());
    if (index == parts_.size()) parts_.push_back({file, pointer, schema});
    return index;
  }

  Json read_document(const std::string& path) const {
    const std::string text = read_(path);
    if (trimmed(text).empty()) throw std::runtime_error(path + ": it is empty");
    Limits limits;
    limits.json_depth = 256;
    try {
      return parse(compact_json(text, limits), "#");
    } catch (const Error& error) {
      // No flag sets this depth, so the reader's mention of one is left out.
      throw std::runtime_error(fmt::format("{}: {}", path, error.message.substr(0, error.message.find(" (--"))));
    }
  }

  std::filesystem::path folder_;
  const Schema::ReadFile& read_;
  std::map<std::filesystem::path, Json> files_;
  std::deque<Part> parts_;
  std::vector<Guard> guards_;
  std::string place_;  ///< Of what is being copied, for an error.
};

}  // namespace
}  // namespace json_schema

std::shared_ptr<const Schema> Schema::load(const std::filesystem::path& path, const ReadFile& read) {
  return std::make_shared<const Schema>(json_schema::Loader(path, read).load());
}

Schema::Schema(std::unique_ptr<const json_schema::Rules> rules) : rules_(std::move(rules)) {}

Schema::~Schema() = default;

void Schema::check(std::string_view json, std::chrono::nanoseconds& spare_time) const {
  json_schema::enforce(*rules_, json_schema::parse(json, "data"), json.size(), spare_time);
}

}  // namespace ramen
