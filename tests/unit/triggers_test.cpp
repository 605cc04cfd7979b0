#include <random>

#include "core/error.hpp"
#include "core/triggers/rule_index.hpp"
#include "protocol/trigger_json.hpp"
#include "refusal.hpp"

namespace ramen::test {
namespace {

using Texts = std::vector<std::string>;

EventFields fields_of(std::string_view event, std::initializer_list<const char*> wanted) {
  FieldPaths paths;
  for (const char* path : wanted) paths.add(path);
  return read_event_fields(event, paths);
}

EventFields fields_for(const Template& source, std::string_view event) {
  FieldPaths paths;
  source.add_paths_to(paths);
  return read_event_fields(event, paths);
}

std::string rendered(std::string_view source, std::string_view event) {
  const Template parsed(source);
  return parsed.render(fields_for(parsed, event));
}

Rule rule_on(std::string name, Texts topics, std::vector<Condition> where = {}) {
  Rule rule;
  rule.name = std::move(name);
  rule.on = std::move(topics);
  rule.where = std::move(where);
  return rule;
}

RuleIndex index_of(const std::vector<Rule>& rules) {
  Rules shared;
  for (const Rule& rule : rules) shared.push_back(std::make_shared<const Rule>(rule));
  return RuleIndex(std::move(shared));
}

Texts matches(const RuleIndex& index, std::string_view topic, std::string_view event) {
  Texts names;
  for (const Rule* rule : index.match(topic, read_event_fields(event, index.paths()))) names.push_back(rule->name);
  return names;
}

TEST_CASE("event fields: values are found by path, as they were written") {
  const auto fields = fields_of(R"({"data":{"a":{"b":"\uD55C\n"},"n":12.50,"yes":true,"l":[7,{"c":8}],"\u006b":1}})",
                                {"data.a.b", "data.n", "data.yes", "data.l.0", "data.l.1.c", "data.k"});
  CHECK(text_at(fields, "data.a.b") == "한\n");
  CHECK(text_at(fields, "data.n") == "12.50");
  CHECK(text_at(fields, "data.yes") == "true");
  CHECK(text_at(fields, "data.l.0") == "7");
  CHECK(text_at(fields, "data.l.1.c") == "8");
  CHECK(text_at(fields, "data.k") == "1");
}

TEST_CASE("event fields: null, objects, broken text and what was not asked for are absent") {
  const auto* event = R"({"data":{"null":null,"object":{"a":1},"half":"\uD800","other":1}})";
  CHECK(fields_of(event, {"data.null", "data.object", "data.half", "data.missing"}).empty());
}

TEST_CASE("event fields: a topic's tokens are numbered from 0") {
  const auto fields = fields_of(R"({"topic":"events/trip/7","data":1})", {"topic.0", "topic.2", "topic.3"});
  CHECK(text_at(fields, "topic.0") == "events");
  CHECK(text_at(fields, "topic.2") == "7");
  CHECK_FALSE(fields.contains("topic.3"));
}

TEST_CASE("event fields: a stream's entry is an object, with JSON objects and arrays unpacked") {
  CHECK(stream_event("1-0", {{"n", "007"}, {"to", R"([ "a" ])"}, {"note", "{x"}}, {}) ==
        R"({"id":"1-0","data":{"n":"007","to":["a"],"note":"{x"}})");
  CHECK(stream_event("1-0", {{"data", R"({"n": 1.50})"}}, {}) == R"({"id":"1-0","data":{"n":1.50}})");
}

TEST_CASE("event fields: a stream's bytes that are not text are kept, in base64") {
  CHECK(stream_event("1-0", {{"raw", "\xFE\"\n"}, {"k", "v"}}, {}) ==
        R"({"id":"1-0","data":{"raw_base64":"/iIK","k":"v"}})");
  CHECK(stream_event("1-0", {{"data", "\xFE\"\n"}}, {}) == R"({"id":"1-0","data_base64":"/iIK"})");
  CHECK_THROWS_AS(stream_event("1-0", {{"\xFF", "v"}}, {}), Error);
}

TEST_CASE("template: places are filled once, and doubled braces are braces") {
  const auto* event = R"({"type":"t","data":{"a":"{type}","b":2}})";
  CHECK(rendered("x/{data.a}/{ data.b }{type}", event) == "x/{type}/2t");
  CHECK(rendered("{{{data.b}}}", event) == "{2}");
  CHECK(rendered("plain", event) == "plain");
}

TEST_CASE("template: typed text and an event's values are each escaped in their own way") {
  const Template parsed("a{data}b", [](std::string_view typed) { return fmt::format("<{}>", typed); });
  const auto escape = [](std::string_view path, std::string_view text) { return fmt::format("[{}={}]", path, text); };
  CHECK(parsed.render(fields_for(parsed, R"({"data":1})"), escape) == "<a>[data=1]<b>");
}

TEST_CASE("template: a bad one is refused with the cause") {
  for (const char* source : {"{data.a", "data.a}", "{data.a}}"}) {
    CHECK(refusal([&] { return Template(source); }).find("no partner") != std::string::npos);
  }
  for (const char* source : {"{}", "{rider}", "{data.}", "{data..a}", "{id.a}", "{topic.a}", "{data.{type}"}) {
    CAPTURE(source);
    CHECK(refusal([&] { return Template(source); }).find("is no field of an event") != std::string::npos);
  }
}

TEST_CASE("template: only a place that stands alone may name a list") {
  const auto* event = R"({"data":{"to":["a",2,null,{}]}})";
  const Template alone("{data.to}");
  CHECK(alone.render_list(fields_for(alone, event)) == Texts{"a", "2"});
  CHECK(refusal([&] { Template("u{data.to}").render_list(fields_for(alone, event)); }).find("a list at data.to") !=
        std::string::npos);
  CHECK(refusal([&] { rendered("{data.from}", event); }).ends_with("at data.from"));
}

TEST_CASE("rule: numbers compare by value, and whole ones by every digit") {
  const auto number = [](const char* text) { return comparable({text, true}); };
  for (const char* three : {"3", "3.0", "3e0", "30E-1"}) CHECK(number(three) == "3");
  for (const char* zero : {"0", "-0", "-0.0", "0e5"}) CHECK(number(zero) == "0");
  CHECK(number("12.50") == number("1.25e1"));
  CHECK(number("1e16") == number("10000000000000000"));
  CHECK(number("0.00001") == number("1e-5"));
  CHECK(number("9007199254740993") != number("9007199254740992"));
  CHECK(number("1e999") == "1e999");
  CHECK(comparable({"3.0", false}) == "3.0");
}

TEST_CASE("rule: a trail passes through a rule once, and through five in all") {
  std::string trail;
  for (const char* name : {"a", "b", "c", "d", "e"}) {
    const auto longer = trail_through(rule_on(name, {}), trail);
    REQUIRE(longer);
    trail = *longer;
    CHECK_FALSE(trail_through(rule_on(name, {}), trail));
  }
  CHECK_FALSE(trail_through(rule_on("f", {}), trail));
}

TEST_CASE("rule index: rules come once each, in the order of the file") {
  const auto index = index_of({rule_on("deep", {"a/b"}, {{"data.s", {"x", "y"}}}), rule_on("twice", {"a", "a/b"}),
                               rule_on("all", {"*"}), rule_on("own", {"$events"})});
  CHECK(matches(index, "a/b/c", R"({"data":{"s":["x","y"]}})") == Texts{"deep", "twice", "all"});
  CHECK(matches(index, "a/b", R"({"data":{"s":"z"}})") == Texts{"twice", "all"});
  CHECK(matches(index, "ab", R"({"data":{"s":"x"}})") == Texts{"all"});
  CHECK(matches(index, "$events/acked", R"({"data":1})") == Texts{"own"});
}

TEST_CASE("rule index: it finds what trying every rule finds") {
  const Texts topics{"*", "a", "a/b", "a/b/c", "b"};
  std::mt19937 random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must repeat.
  const auto digit = [&random] { return std::to_string(random() % 3); };
  std::vector<Rule> rules;
  for (int i = 0; i < 200; ++i) {
    Rule& rule = rules.emplace_back(rule_on(std::to_string(i), {topics[random() % topics.size()]}));
    for (auto left = random() % 4; left > 0; --left) rule.where.push_back({"data." + digit(), {digit(), digit()}});
  }
  const auto index = index_of(rules);
  for (int i = 0; i < 100; ++i) {
    const std::string& topic = topics[1 + random() % (topics.size() - 1)];
    const auto event = fmt::format(R"({{"data":[{},[{},"{}"],{}.0]}})", digit(), digit(), digit(), digit());
    Texts expected;
    for (const Rule& rule : rules) {
      if (covers(rule.on.front(), topic) && !rule.failed_condition(read_event_fields(event, rule.paths())))
        expected.push_back(rule.name);
    }
    CHECK_FALSE(expected.empty());
    CHECK(matches(index, topic, event) == expected);
  }
}

}  // namespace
}  // namespace ramen::test
