#include "protocol/schema.hpp"

#include <doctest/doctest.h>

#include <future>
#include <map>
#include <stdexcept>

#include "protocol/message_types.hpp"
#include "refusal.hpp"

namespace ramen::test {
namespace {

using SchemaFiles = std::map<std::string, std::string>;

/// The schema is `s/main.json`.
std::shared_ptr<const Schema> schema_of(const std::string& text, SchemaFiles files = {}) {
  files["s/main.json"] = text;
  return Schema::load("s/main.json", [&](const std::filesystem::path& path) {
    if (!files.contains(path)) throw std::runtime_error("cannot read " + path.string());
    return files.at(path);
  });
}

std::string load_fault(const std::string& text, const SchemaFiles& files = {}) {
  try {
    schema_of(text, files);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "loaded";
}

/// The refusal's message, or `accepted`.
std::string verdict(const std::string& schema, const std::string& data, const SchemaFiles& files = {}) {
  constexpr std::string_view prefix = "400 invalid_data: ";
  const auto text = refusal([&] { DataCheck().check({.schema = schema_of(schema, files)}, {data}); });
  return text.starts_with(prefix) ? text.substr(prefix.size()) : text;
}

std::string times(std::size_t count, std::string_view text) {
  std::string out;
  while (count-- > 0) out += text;
  return out;
}

/// `item` is formatted with each index.
std::string list_of(std::size_t count, std::string_view item) {
  std::string out;
  for (std::size_t i = 0; i < count; ++i) out += (i > 0 ? "," : "") + fmt::format(fmt::runtime(item), i);
  return '[' + out + ']';
}

using doctest::Contains;

TEST_CASE("schema: each keyword lets in what fits, and names the place and cause of what does not") {
  struct Case {
    const char *schema, *good, *bad, *message;
  };
  const Case cases[] = {
      {R"({"type":"number"})", "1", R"("1")", "data: Value type not permitted by 'type' constraint."},
      {R"({"type":"integer"})", "1.0", "1.5", "data: It must be an integer."},
      {R"({"type":"integer"})", "1e30", "true", "data: Value type not permitted by 'type' constraint."},
      {R"({"type":["array","null"]})", "null", "{}", "data: Value type not permitted by 'type' constraint."},
      {R"({"minimum":1})", R"("0")", "0", "data: Expected number greater than or equal to 1.000000"},
      {R"({"maximum":9})", "9", "18446744073709551615", "data: Expected number less than or equal to 9.000000"},
      {R"({"minimum":1e19})", "2e19", "5",
       "data: Expected number greater than or equal to 10000000000000000000.000000"},
      {R"({"exclusiveMinimum":0})", "0.1", "0", "data: Expected number greater than 0.000000"},
      {R"({"exclusiveMaximum":5})", "4", "5", "data: Expected number less than 5.000000"},
      {R"({"multipleOf":2})", "-4", "4.5", "data: It must be a multiple of 2."},
      {R"({"multipleOf":0.01})", "19.99", "19.995", "data: It must be a multiple of 0.01."},
      {R"({"enum":[1,"a"]})", "1.0", R"("1")", R"(data: It must equal one of [1,"a"].)"},
      {R"({"const":{"a":1,"b":[]}})", R"({"b":[],"a":1})", "1", R"(data: It must equal {"a":1,"b":[]}.)"},
      {R"({"maxLength":2})", R"("é😀")", R"("a\u0000b")", "data: Its length must be at most 2."},
      {R"({"minLength":2})", "1", R"("é")", "data: Its length must be at least 2."},
      {R"({"pattern":"^\\u00e9+$"})", R"("éé")", R"("e")", R"(data: It must match "^\u00e9+$".)"},
      {R"({"format":"date"})", R"("2024-02-29")", R"("2026-02-29")", "data: It must be a date, such as 2026-01-02."},
      {R"({"format":"time"})", "{}", R"("24:00:00Z")", "data: It must be a time, such as 15:04:05Z."},
      {R"({"format":"date-time"})", R"("2026-08-09T15:04:05.678+02:00")", R"("now")",
       "data: It must be a date-time, such as 2026-01-02T15:04:05Z."},
      {R"({"maxItems":1})", "[1]", "[1,2]", "data: Array should contain no more than 1 elements."},
      {R"({"minProperties":1})", "[]", "{}", "data: Object should have no fewer than 1 properties."},
      {R"({"items":[{}],"additionalItems":false})", "[1]", "[1,2]", "data/1: The schema does not allow it."},
      {R"({"contains":{"const":1}})", "[0,1]", "[0]",
       "data: Failed to any values against subschema in 'contains' constraint."},
      {R"({"uniqueItems":true})", R"([0,false,null,"",[],{},9007199254740992,9007199254740993])", "[[1],2,[1.0]]",
       "data: Item 2 repeats item 0; the items must be unique."},
      {R"({"required":["a","b"]})", R"({"a":1,"b":null})", R"({"a":1})", "data: Missing required property 'b'."},
      {R"({"properties":{"items":{"items":{"properties":{"lat":{"maximum":90}}}}}})", R"({"lat":91})",
       R"({"items":[{},{"lat":91}]})", "data/items/1/lat: Expected number less than or equal to 90.000000"},
      {R"({"properties":{"a":{}},"patternProperties":{"^x-":{}},"additionalProperties":false})", R"({"a":1,"x-b":1})",
       R"({"b":1})", "data/b: The schema does not allow it."},
      {R"({"patternProperties":{"^x-":false}})", R"({"a":1})", R"({"x-b":1})",
       "data/x-b: The schema does not allow it."},
      {R"({"additionalProperties":{"const":1}})", R"({"a":1})", R"({"a":2})", "data/a: It must equal 1."},
      {R"({"propertyNames":{"maxLength":1}})", R"({"a":1})", R"({"ab":1})",
       R"(data: The name "ab" does not fit propertyNames.)"},
      {R"({"dependencies":{"a":["b"],"c":false}})", R"({"b":1})", R"({"a":1})", "data: Missing dependency 'b'."},
      {R"({"allOf":[{},{"const":1}]})", "1", "2", "data: It must equal 1."},
      {R"({"anyOf":[{"type":"null"},{"minimum":1}]})", "null", "0",
       "data: Value type not permitted by 'type' constraint. No choice in anyOf or oneOf fits; this is the nearest."},
      {R"({"oneOf":[{"minimum":1},{"maximum":2}]})", "3", "1",
       "data: Failed to validate against exactly one child schema."},
      {R"({"oneOf":[{"properties":{"k":{"const":1}}},{"properties":{"k":{"const":2}},"required":["b"]}]})",
       R"({"k":1})", R"({"k":2})",
       "data: Missing required property 'b'. No choice in anyOf or oneOf fits; this is the nearest."},
      {R"({"not":{"const":1}})", "2", "1",
       "data: Target should not validate against schema specified in 'not' constraint."},
      {R"({"if":{"minimum":5},"then":{"const":5},"else":{"const":1}})", "5", "2", "data: It must equal 1."},
      {R"({"$ref":"#/$defs/a%20b~1c","const":1,"$defs":{"a b/c":{}}})", "1", "2", "data: It must equal 1."},
  };
  for (const Case& each : cases) {
    INFO(std::string(each.schema));
    CHECK(verdict(each.schema, each.good) == "accepted");
    CHECK(verdict(each.schema, each.bad) == each.message);
  }
}

TEST_CASE("schema: data that readers would disagree on is refused") {
  CHECK(verdict("{}", R"({"a":{"b":"x","\u0062":1}})") == R"(data/a: It has the property "b" twice.)");
  CHECK(verdict("{}", "[1e-999,1e999]") == "data/1: It is too large for a double.");
  CHECK(verdict("{}", R"(["\ud83d"])") == "data/0: It holds half of a surrogate pair.");
}

TEST_CASE("schema: a refusal is short, whatever the data") {
  const std::string data = times(64, "{\"" + times(500, "é") + "\":") + '"' + times(5000, "é") + '"' + times(64, "}");
  CHECK(verdict(R"({"type":"object","additionalProperties":{"$ref":"#"}})", data).size() < 700);
}

TEST_CASE("schema: references reach the files in and below the folder, relative to the file that has them") {
  const SchemaFiles files{{"s/parts/a.json", R"({"$defs":{"n":{"$ref":"../b.json"}},"items":{"$ref":"#/$defs/n"}})"},
                          {"s/b.json", "\xEF\xBB\xBF{\"type\":\"number\"}\r\n"}};
  const std::string schema = R"({"$schema":"https://json-schema.org/draft/2020-12/schema",
                                 "$id":"https://example.com/main.json","x-note":1,"$ref":"./parts/a.json"})";
  CHECK(verdict(schema, "[1]", files) == "accepted");
  CHECK(verdict(schema, "[null]", files) == "data/0: Value type not permitted by 'type' constraint.");
}

TEST_CASE("schema: no reference leaves the folder") {
  const auto refer = [](const std::string& target) { return load_fault(R"({"$ref":")" + target + "\"}"); };
  for (const char* target : {"../x.json", "a/../../x.json", "../s/main.json", "%2e%2e%2Fx.json", "/x.json", "//x/y"})
    CHECK(refer(target) == fmt::format(R"(s/main.json#/$ref: "{}" leaves the schema's folder)", target));
  for (const char* target : {"https://example.com/x.json", "file:///x.json", "urn:x", "x.json%00"})
    CHECK(refer(target).c_str() == Contains("is not a relative path"));
  CHECK(refer("x.json") == "s/main.json#/$ref: cannot read s/x.json");
}

TEST_CASE("schema: one that would not be enforced is refused, with the place") {
  const std::pair<const char*, const char*> cases[] = {
      {"", "s/main.json: it is empty"},
      {"{\n,}", "s/main.json: bad JSON at line 2"},
      {"[]", "s/main.json#: a schema must be"},
      {R"({"type":"null","type":"array"})", R"(has the property "type" twice)"},
      {R"({"items":{"prefixItems":[]}})", "s/main.json#/items/prefixItems: this keyword is not supported"},
      {R"({"unevaluatedProperties":false})", "#/unevaluatedProperties: this keyword"},
      {R"({"$ref":"#/$defs/a","$defs":{"a":{"dependentRequired":{}}}})", "#/$defs/a/dependentRequired: this keyword"},
      {R"({"properties":{"a":"string"}})", "#/properties/a: a schema must be"},
      {R"({"type":"int"})", "#/type: Unrecognised JSON type name 'int'"},
      {R"({"required":true})", "#/required: JSON value is not an array"},
      {R"({"minimum":"one"})", "#/minimum: Expected numeric value"},
      {R"({"exclusiveMinimum":true})", "#/exclusiveMinimum: Expected numeric value"},
      {R"({"maxLength":-1})", "#/maxLength: it must be a whole number"},
      {R"({"multipleOf":0})", "#/multipleOf: it must be a number above 0"},
      {R"({"anyOf":[]})", "#/anyOf: it must be an array"},
      {R"({"pattern":"(?=a)b"})", "#/pattern: RE2, which has no lookaround"},
      {R"({"patternProperties":{"(a)\\1":{}}})", R"(#/patternProperties/(a)\1: RE2)"},
      {R"({"pattern":1})", "#/pattern: type must be string"},
      {R"({"enum":1})", "#/enum: it must be an array"},
      {R"({"$ref":"#/$defs/a"})", "refers to nothing"},
      {R"({"$ref":"#a"})", "needs a JSON pointer"},
      {R"({"items":{"$id":"other.json","items":{"$ref":"#"}}})", "under a subschema's $id"},
      {R"({"$ref":"#"})", "never ends"},
      {R"({"anyOf":[{"type":"null"},{"not":{"$ref":"main.json"}}]})", "never ends"},
      {R"({"properties":{"prefixItems":{"default":{"$ref":"../x"}}}})", "loaded"},
  };
  for (const auto& [schema, fault] : cases) CHECK(load_fault(schema).c_str() == Contains(fault));
}

TEST_CASE("schema: large ordinary data passes") {
  CHECK(verdict(R"({"uniqueItems":true,"items":{"type":"integer","minimum":0}})", list_of(20'000, "{}")) == "accepted");
  CHECK(verdict(R"({"uniqueItems":true})", list_of(20'000, R"({{"a":{}}})")) == "accepted");
  CHECK(verdict(R"({"items":{"enum":)" + list_of(20'000, "{}") + "}}", list_of(20'000, "{}")) == "accepted");
  CHECK(verdict(R"({"pattern":"^[\\p{L} ]*$"})", '"' + times(250'000, "a") + '"') == "accepted");
  CHECK(verdict(R"({"items":{"pattern":"^.{1,1000}$"}})", list_of(250, '"' + times(990, "a") + "{}\"")) == "accepted");
}

TEST_CASE("schema: a pattern does not backtrack") {
  CHECK(verdict(R"({"pattern":"^(a+)+$"})", '"' + times(250'000, "a") + "!\"").c_str() == Contains("must match"));
  CHECK(verdict(R"({"patternProperties":{"^(a|a)*$":false}})", "{\"" + times(250'000, "a") + "!\":1}") == "accepted");
}

TEST_CASE("schema: a pattern that could be slow, and is not, passes a long text") {
  const std::string schema = R"({"pattern":"^https?://[-a-z0-9.]{1,256}\\.[a-z]{1,6}\\b[-a-z0-9/?=&]*$"})";
  CHECK(verdict(schema, '"' + ("https://example.org/" + times(3000, "a")) + '"') == "accepted");
}

TEST_CASE("schema: a recursive union is followed to the fault, and cut off if it is exponential") {
  const std::string plain = R"({"oneOf":[{"type":"array","items":{"$ref":"#"}},{"type":"null"}]})";
  CHECK(verdict(plain, times(64, "[") + "null" + times(64, "]")) == "accepted");
  CHECK(verdict(plain, times(64, "[") + "1" + times(64, "]")).c_str() == Contains("/0/0: Value type not permitted"));
  const std::string doubling = R"({"anyOf":[{"type":"array","items":{"$ref":"#"}},
                                            {"type":"array","items":{"$ref":"#"},"minItems":1}]})";
  CHECK(verdict(doubling, times(64, "[") + "1" + times(64, "]")).c_str() == Contains("takes too much work"));
}

TEST_CASE("schema: subschemas that valijson would take for each other stay apart") {
  const SchemaFiles files{{"s/b.json", R"({"$defs":{"n":{"items":{"$ref":"#/$defs/m"}},"m":{"const":2}}})"}};
  const std::string two_files =
      R"({"items":[{"$ref":"#/$defs/m"},{"$ref":"b.json#/$defs/n"}],"$defs":{"m":{"const":1}}})";
  CHECK(verdict(two_files, "[1,[2]]", files) == "accepted");
  CHECK(verdict(two_files, "[1,[1]]", files) == "data/1/0: It must equal 2.");
  const std::string names = R"({"$ref":"#/$defs/a","$defs":{"a":{"id":"x","guard":9,"propertyNames":{"enum":["a",""]},
                                                                 "dependencies":{"a":{"minProperties":2}}}}})";
  CHECK(verdict(names, R"({"a":1,"":2})") == "accepted");
  CHECK(verdict(names, R"({"a":1})").c_str() == Contains("no fewer than 2 properties"));
  CHECK(verdict(names, R"({"b":1})").c_str() == Contains(R"(The name "b")"));
}

TEST_CASE("schema: threads may share one") {
  const auto schema = schema_of(R"({"items":{"pattern":"^a+$"}})");
  const auto check = [&](const std::string& data) {
    return refusal([&] { DataCheck().check({.schema = schema}, {data}); });
  };
  auto other = std::async(std::launch::async, check, list_of(5000, R"("aa")"));
  for (int i = 0; i < 100; ++i) CHECK(check(R"(["a","b"])").c_str() == Contains("data/1: It must match"));
  CHECK(other.get() == "accepted");
}

TEST_CASE("schema: work and nesting are bounded") {
  const auto chain = [](int links, std::string_view link) {
    std::string schema = R"({"$ref":"#/$defs/0","$defs":{)";
    for (int i = 0; i < links; ++i) schema += fmt::format("\"{}\":{},", i, fmt::format(fmt::runtime(link), i + 1));
    return schema + fmt::format("\"{}\":true}}}}", links);
  };
  const std::string too_deep = "data is nested too deep to check against its schema";
  const std::string too_much = "data takes too much work to check against its schema";
  CHECK(verdict(chain(32, R"({{"allOf":[{{"$ref":"#/$defs/{0}"}},{{"$ref":"#/$defs/{0}"}}]}})"), "1") == too_much);
  CHECK(verdict(R"({"pattern":"a[ab]{1000}c"})", '"' + times(100'000, "ab") + '"') == too_much);
  CHECK(verdict(R"({"additionalProperties":{"items":{}}})",
                "{\"" + times(100'000, "k") + "\":" + list_of(50'000, "0") + '}') == too_much);
  CHECK(load_fault(chain(5000, R"({{"$ref":"#/$defs/{}"}})")).c_str() == Contains("are nested too deep"));
  CHECK(verdict(R"({"items":{"$ref":"#"}})", times(128, "[") + times(128, "]")) == "accepted");
  const std::string winding = times(50, R"({"allOf":[)") + R"({"contains":{"$ref":"#"}})" + times(50, "]}");
  CHECK(verdict(winding, times(400, "[") + '"' + times(10'000, "a") + '"' + times(400, "]")) == too_deep);
}

}  // namespace
}  // namespace ramen::test
