#include "protocol/schema.hpp"

#include <doctest/doctest.h>

#include <map>
#include <stdexcept>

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
  const auto text = refusal([&] { schema_of(schema, files)->check(data); });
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
      {R"({"type":"number"})", "1", R"("1")", R"(data is "1"; its type must be number)"},
      {R"({"type":"integer"})", "1.0", "1.5", "data is 1.5; its type must be integer"},
      {R"({"type":"integer"})", "1e30", "true", "data is true; its type must be integer"},
      {R"({"type":["array","null"]})", "null", "{}", "data is an object; its type must be array or null"},
      {R"({"minimum":1})", R"("0")", "0", "data is 0; the least is 1 (minimum)"},
      {R"({"maximum":9})", "9", "18446744073709551615", "data is 18446744073709551615; the most is 9 (maximum)"},
      {R"({"minimum":1e19})", "2e19", "5", "data is 5; the least is 10000000000000000000 (minimum)"},
      {R"({"exclusiveMinimum":0})", "0.1", "0", "data is 0; it must be more than 0"},
      {R"({"maximum":5,"exclusiveMaximum":true})", "4", "5", "data is 5; it must be less than 5"},
      {R"({"multipleOf":2})", "-4", "4.5", "data is 4.5; it must be a multiple of 2"},
      {R"({"multipleOf":0.01})", "19.99", "19.995", "data is 19.995; it must be a multiple of 0.01"},
      {R"({"enum":[1,"a"]})", "1.0", R"("1")", R"(data is "1"; it must be one of 1, "a")"},
      {R"({"const":{"a":1,"b":[]}})", R"({"b":[],"a":1})", "1", "data is 1; it must be an object as in the schema"},
      {R"({"maxLength":2})", R"("é😀")", R"("a\u0000b")", "data has a length of 3; the most is 2"},
      {R"({"minLength":2})", "1", R"("é")", "data has a length of 1; the least is 2"},
      {R"({"pattern":"^\\u00e9+$"})", R"("éé")", R"("e")", R"(data is "e"; it must match "^\u00e9+$")"},
      {R"({"format":"date"})", R"("2024-02-29")", R"("2026-02-29")",
       R"(data is "2026-02-29"; it must be a date, such as 2026-01-02)"},
      {R"({"format":"time"})", "{}", R"("24:00:00Z")", R"(data is "24:00:00Z"; it must be a time, such as 15:04:05Z)"},
      {R"({"format":"date-time"})", R"("2026-08-09T15:04:05.678+02:00")", R"("now")",
       R"(data is "now"; it must be a date-time, such as 2026-01-02T15:04:05Z)"},
      {R"({"maxItems":1})", "[1]", "[1,2]", "data has a size of 2; the most is 1 (maxItems)"},
      {R"({"minProperties":1})", "[]", "{}", "data has a size of 0; the least is 1 (minProperties)"},
      {R"({"items":[{}],"additionalItems":false})", "[1]", "[1,2]", "data/1 is not allowed"},
      {R"({"contains":{"const":1}})", "[0,1]", "[0]", "data has no item that fits contains"},
      {R"({"uniqueItems":true})", R"([0,false,null,"",[],{},9007199254740992,9007199254740993])", "[[1],2,[1.0]]",
       "data/2 repeats item 0; the items must be unique"},
      {R"({"required":["a","b"]})", R"({"a":1,"b":null})", R"({"a":1})", R"(data lacks the required property "b")"},
      {R"({"properties":{"items":{"items":{"properties":{"lat":{"maximum":90}}}}}})", R"({"lat":91})",
       R"({"items":[{},{"lat":91}]})", "data/items/1/lat is 91; the most is 90 (maximum)"},
      {R"({"properties":{"a":{}},"patternProperties":{"^x-":{}},"additionalProperties":false})", R"({"a":1,"x-b":1})",
       R"({"b":1})", "data/b is a property that the schema does not allow"},
      {R"({"patternProperties":{"^x-":false}})", R"({"a":1})", R"({"x-b":1})", "data/x-b is not allowed"},
      {R"({"additionalProperties":{"const":1}})", R"({"a":1})", R"({"a":2})", "data/a is 2; it must be 1"},
      {R"({"propertyNames":{"maxLength":1}})", R"({"a":1})", R"({"ab":1})",
       R"(data has the property "ab", which does not fit propertyNames)"},
      {R"({"dependencies":{"a":["b"],"c":false}})", R"({"b":1})", R"({"a":1})",
       R"(data lacks the required property "b")"},
      {R"({"allOf":[{},{"const":1}]})", "1", "2", "data is 2; it must be 1"},
      {R"({"anyOf":[{"type":"null"},{"minimum":1}]})", "null", "0",
       "data is 0; the least is 1 (minimum) (no choice in anyOf fits; this is the nearest)"},
      {R"({"oneOf":[{"minimum":1},{"maximum":2}]})", "3", "1", "data fits more than one choice in oneOf"},
      {R"({"oneOf":[{"properties":{"k":{"const":1}}},{"properties":{"k":{"const":2}},"required":["b"]}]})",
       R"({"k":1})", R"({"k":2})",
       R"(data lacks the required property "b" (no choice in oneOf fits; this is the nearest))"},
      {R"({"not":{"const":1}})", "2", "1", "data is 1, which the schema rules out with not"},
      {R"({"if":{"minimum":5},"then":{"const":5},"else":{"const":1}})", "5", "2", "data is 2; it must be 1"},
      {R"({"$ref":"#/$defs/a%20b~1c","const":1,"$defs":{"a b/c":{}}})", "1", "2", "data is 2; it must be 1"},
  };
  for (const Case& each : cases) {
    INFO(std::string(each.schema));
    CHECK(verdict(each.schema, each.good) == "accepted");
    CHECK(verdict(each.schema, each.bad) == each.message);
  }
}

TEST_CASE("schema: data that readers would disagree on is refused") {
  CHECK(verdict("{}", R"({"a":{"b":"x","\u0062":1}})") == R"(data/a has the property "b" twice)");
  CHECK(verdict("{}", "[1e-999,1e999]") == "data/1 is a number too large for a double");
  CHECK(verdict("{}", R"(["\ud83d"])") == "data/0 holds half of a surrogate pair");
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
  CHECK(verdict(schema, "[null]", files) == "data/0 is null; its type must be number");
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
      {R"({"$defs":{"a":{"dependentRequired":{}}}})", "#/$defs/a/dependentRequired: this keyword"},
      {R"({"properties":{"a":"string"}})", "#/properties/a: a schema must be"},
      {R"({"type":"int"})", "#/type: it must be one or more of array,"},
      {R"({"required":true})", "#/required: it must be an array of names"},
      {R"({"minimum":"1"})", "#/minimum: it must be a number"},
      {R"({"exclusiveMinimum":true})", "#/exclusiveMinimum: it must be a number"},
      {R"({"maxLength":-1})", "#/maxLength: it must be a whole number"},
      {R"({"multipleOf":0})", "#/multipleOf: it must be a number above 0"},
      {R"({"anyOf":[]})", "#/anyOf: it must be an array"},
      {R"({"pattern":"(?=a)b"})", "#/pattern: RE2, which has no lookaround"},
      {R"({"patternProperties":{"(a)\\1":{}}})", "#/patternProperties: RE2"},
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

TEST_CASE("schema: a recursive union is not exponential") {
  const std::string schema = R"({"oneOf":[{"type":"array","items":{"$ref":"#"},"not":{}},
                                          {"type":"array","items":{"$ref":"#"}},{"type":"null"}]})";
  CHECK(verdict(schema, times(64, "[") + "null" + times(64, "]")) == "accepted");
  CHECK(verdict(schema, times(64, "[") + "1" + times(64, "]")).c_str() == Contains("/0/0 is 1; its type must be"));
}

TEST_CASE("schema: work and nesting are bounded") {
  const auto chain = [](int links, std::string_view link) {
    std::string schema = R"({"$ref":"#/$defs/0","$defs":{)";
    for (int i = 0; i < links; ++i) schema += fmt::format("\"{}\":{},", i, fmt::format(fmt::runtime(link), i + 1));
    return schema + fmt::format("\"{}\":true}}}}", links);
  };
  const std::string too_deep = "data is nested too deep to check against its schema";
  const std::string too_much = "data takes too much work to check against its schema";
  CHECK(verdict(chain(60, R"({{"allOf":[{{"$ref":"#/$defs/{0}"}},{{"$ref":"#/$defs/{0}"}}]}})"), "1") == too_much);
  CHECK(verdict(R"({"pattern":"a[ab]{1000}c"})", '"' + times(100'000, "ab") + '"') == too_much);
  CHECK(verdict(chain(1100, R"({{"$ref":"#/$defs/{}"}})"), "1") == too_deep);
  CHECK(verdict(R"({"items":{"$ref":"#"}})", times(400, "[") + times(400, "]")) == "accepted");
  CHECK(verdict(R"({"additionalProperties":{"$ref":"#"}})", times(1000, R"({"a":)") + "1" + times(1000, "}")) ==
        too_deep);
}

}  // namespace
}  // namespace ramen::test
