#include "gateway/services/triggers/rule_file.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "core/event.hpp"
#include "gateway/config/bad_value.hpp"
#include "gateway/config/keys.hpp"
#include "gateway/config/load.hpp"
#include "gateway/config/redis_url.hpp"
#include "gateway/config/toml_file.hpp"
#include "gateway/config/values.hpp"
#include "gateway/net/url.hpp"
#include "gateway/services/triggers/plan.hpp"
#include "protocol/fields.hpp"

namespace ramen {
namespace {

using Node = const toml::node&;

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw std::runtime_error(fmt::format(format, std::forward<Args>(args)...));
}

std::string text_of(Node node) {
  const auto text = scalar_text(node);
  if (!text) refuse("it must be a string, a number or a boolean");
  if (trimmed(*text).empty()) refuse("it is empty");
  return *text;
}

/// One value, or an array of them.
std::vector<const toml::node*> items_of(Node node) {
  if (!node.is_array()) return {&node};
  std::vector<const toml::node*> items;
  for (Node item : *node.as_array()) items.push_back(&item);
  if (items.empty()) refuse("the list is empty");
  return items;
}

const toml::table& table_of(Node node) {
  if (!node.is_table()) refuse(R"(it must be a table, such as {{ "name" = "value" }})");
  return *node.as_table();
}

/// Errors do not quote a URL, which may hold a secret.
UrlTemplate url_of(Node node) {
  const std::string text(trimmed(text_of(node)));
  const auto scheme_end = text.find("://");
  const auto origin_end = std::min(text.find_first_of("/?", scheme_end == text.npos ? 0 : scheme_end + 3), text.size());
  const auto query_start = std::min(text.find('?', origin_end), text.size());
  const std::string origin = text.substr(0, origin_end);
  if (origin.find('{') != text.npos)
    refuse("an event's fields can stand only in the path and the query, not in the host");
  const auto url = Url::parse(origin);
  if (!url || (url->scheme != "http" && url->scheme != "https")) refuse("it must be an http:// or https:// URL");
  if (text.find('#') != text.npos) refuse("it has a #, which a server is never sent; write %23");

  // What was typed between the fields is encoded as a browser would, so a `%` stays.
  const auto encode = [](std::string_view typed) {
    std::vector<std::string> parts;
    for (const auto part : split(typed, '%')) parts.push_back(percent_encode(part, "!$&'()*+,/:;=?@[]"));
    return fmt::to_string(fmt::join(parts, "%"));
  };
  const std::string_view whole = text;
  UrlTemplate parts{origin, Template(whole.substr(origin_end, query_start - origin_end), encode),
                    Template(whole.substr(query_start), encode)};
  check_url_path(parts.path.sample());
  return parts;
}

/// Reads one `[[trigger]]`.
class RuleReader {
 public:
  explicit RuleReader(const Settings& settings) : settings_(settings) {}

  /// Throws `std::exception`, and leaves in `line` and `key` where it was.
  Rule read(const toml::table& table) {
    for (const auto& [written, node] : table) {
      line = written.source().begin.line;
      key = lower_case(written.str());
      std::ranges::replace(key, '-', '_');
      const auto reader = readers().find(key);
      if (reader == readers().end())
        refuse("unknown key; the keys are {}", fmt::join(readers() | std::views::keys, ", "));
      if (!lines_.emplace(key, line).second) refuse("it is given twice");
      reader->second(*this, node);
    }
    line = table.source().begin.line;
    key = "trigger";
    check_source();
    check_action();
    return std::move(rule_);
  }

  std::size_t line = 0;
  std::string key;

 private:
  using Read = void (*)(RuleReader&, Node);

  static const std::map<std::string, Read>& readers() {
    using std::chrono::milliseconds;
    static const std::map<std::string, Read> table{
        {"name", [](RuleReader& r, Node n) { check_name("name", r.rule_.name = text_of(n), r.settings_.limits); }},
        {"on", [](RuleReader& r, Node n) { r.read_on(n); }},
        {"every", [](RuleReader& r, Node n) { r.rule_.every = values::parse_time(text_of(n), milliseconds(100)); }},
        {"stream", [](RuleReader& r, Node n) { r.rule_.stream = text_of(n); }},
        {"group", [](RuleReader& r, Node n) { r.rule_.stream_group = text_of(n); }},
        {"redis", [](RuleReader& r, Node n) { parse_redis_url(r.rule_.stream_redis = text_of(n), r.settings_); }},
        {"where", [](RuleReader& r, Node n) { r.read_where("", table_of(n)); }},
        {"users", [](RuleReader& r, Node n) { r.read_users(n); }},
        {"topic", [](RuleReader& r, Node n) { r.read_topic(n); }},
        {"device", [](RuleReader& r, Node n) { r.rule_.device = r.name_template(n); }},
        {"app", [](RuleReader& r, Node n) { r.rule_.app = r.name_template(n); }},
        {"fetch", [](RuleReader& r, Node n) { r.rule_.url = url_of(n); }},
        {"webhook", [](RuleReader& r, Node n) { r.rule_.url = url_of(n); }},
        {"headers", [](RuleReader& r, Node n) { r.read_headers(table_of(n)); }},
        {"secret", [](RuleReader& r, Node n) { r.rule_.secret = parse_secret(text_of(n)); }},
        {"timeout", [](RuleReader& r, Node n) { r.rule_.timeout = values::parse_time(text_of(n), milliseconds(10)); }},
        {"concurrency", [](RuleReader& r, Node n) { r.rule_.concurrency = values::parse_count(text_of(n), 1, 256); }},
        {"type", [](RuleReader& r, Node n) { r.rule_.type = r.name_template(n); }},
        {"priority", [](RuleReader& r, Node n) { r.rule_.priority = parse_priority(text_of(n)); }},
        {"ttl",
         [](RuleReader& r, Node n) {
           r.rule_.ttl = parse_ttl(text_of(n), r.settings_.limits);
           r.rule_.has_default_ttl = false;
         }},
        {"dedup", [](RuleReader& r, Node n) { r.read_dedup(n); }},
        {"receipt", [](RuleReader& r, Node n) { r.rule_.receipt = values::parse_switch(text_of(n)); }},
        {"once", [](RuleReader& r, Node n) { r.rule_.once = values::parse_switch(text_of(n)); }},
        {"fallback_after",
         [](RuleReader& r, Node n) {
           r.rule_.fallback_after = parse_ttl(text_of(n), r.settings_.limits, "fallback_after");
         }},
        {"only_changed", [](RuleReader& r, Node n) { r.rule_.only_changed = values::parse_switch(text_of(n)); }},
        {"throttle",
         [](RuleReader& r, Node n) { r.rule_.throttle = values::parse_time(text_of(n), milliseconds(100)); }},
    };
    return table;
  }

  Template name_template(Node node) const {
    Template name(text_of(node));
    if (name.is_constant()) check_name(key, name.render({}), settings_.limits);
    return name;
  }

  void read_on(Node node) {
    for (const auto* item : items_of(node)) {
      const std::string& topic = rule_.on.emplace_back(normal_topic(text_of(*item)));
      check_subscription(topic, settings_.limits);
      if (is_reserved(topic) && std::ranges::none_of(event_topics, [&](auto each) { return covers(topic, each); })) {
        refuse("nothing is published on {}; the gateway's topics are {}", excerpt(topic),
               fmt::join(event_topics, ", "));
      }
    }
  }

  /// TOML reads a key with dots and no quotes as tables within tables.
  void read_where(const std::string& prefix, const toml::table& table) {
    for (const auto& [name, node] : table) {
      const std::string path = prefix + std::string(name.str());
      line = name.source().begin.line;
      if (node.is_table()) {
        read_where(path + '.', *node.as_table());
        continue;
      }
      check_field_path(path);
      Condition& condition = rule_.where.emplace_back(Condition{path, {}});
      for (const auto* item : items_of(node)) {
        if (item->is_floating_point() && !std::isfinite(item->as_floating_point()->get())) {
          refuse("no event can hold {}", text_of(*item));
        }
        condition.any_of.insert(item->is_string() ? item->as_string()->get()
                                                  : comparable({text_of(*item), item->is_number()}));
      }
    }
  }

  void read_users(Node node) {
    for (const auto* item : items_of(node)) rule_.users.push_back(name_template(*item));
  }

  void read_topic(Node node) {
    rule_.topic = Template(text_of(node));
    check_publish_topic(rule_.topic.sample(), settings_.limits);
  }

  void read_headers(const toml::table& table) {
    for (const auto& [written, node] : table) {
      const std::string name(written.str());
      const std::string value(trimmed(text_of(node)));
      line = written.source().begin.line;
      if (name.empty() || percent_encode(name) != name) refuse("{} cannot be a header's name", excerpt(name));
      const std::string lower = lower_case(name);
      if (lower.starts_with("x-ramen-") || lower == "content-length" || lower == "transfer-encoding") {
        refuse("{} is set by the gateway", name);
      }
      if (std::ranges::any_of(value, [](unsigned char c) { return c < ' ' || c == 0x7F; })) {
        refuse("the value of {} holds a line end or another control character", name);
      }
      const Template& added = rule_.headers.emplace_back(name, Template(value)).second;
      if (lower == "host" && !added.is_constant()) refuse("an event's fields cannot stand in Host");
    }
  }

  void read_dedup(Node node) {
    if (node.is_boolean()) {
      dedup_by_type_ = node.as_boolean()->get();
    } else {
      rule_.dedup = name_template(node);
    }
  }

  bool has(const std::string& name) const { return lines_.contains(name); }

  void point_at(const std::string& name) {
    line = lines_.at(name);
    key = name;
  }

  void forbid(std::initializer_list<const char*> names, std::string_view reason) {
    for (const char* name : names) {
      if (!has(name)) continue;
      point_at(name);
      refuse("{}", reason);
    }
  }

  void check_source() {
    if (!has("name")) refuse("it has no name");
    if (int{has("on")} + int{has("every")} + int{has("stream")} != 1)
      refuse("give exactly one of on, every and stream");
    if (!has("stream")) return forbid({"group", "redis"}, "it goes with stream");
    if (!has("group")) rule_.stream_group = "ramen:" + rule_.name;
    if (!has("redis")) rule_.stream_redis = settings_.store;
    if (!is_redis_url(rule_.stream_redis))
      forbid({"stream"}, R"(the store is not Redis, so it needs redis = "redis://HOST:PORT")");
  }

  void check_action() {
    rule_.is_webhook = has("webhook");
    if (rule_.is_webhook) {
      forbid({"fetch", "users", "topic", "device", "app", "type", "priority", "dedup", "receipt", "once",
              "fallback_after", "only_changed"},
             "it is for a push, and this rule has a webhook; write a second rule");
    } else {
      forbid({"secret"}, "it goes with webhook");
      rule_.ttl = std::min(rule_.ttl, settings_.limits.max_ttl);
    }
    if (!rule_.url) forbid({"headers", "timeout", "concurrency"}, "it goes with fetch or webhook");
    if (has("users")) forbid({"topic"}, "give users or topic, not both");
    if (!has("users")) forbid({"device", "app"}, "it narrows users, which this rule does not have");
    if (rule_.answers_device() && (has("stream") || !std::ranges::all_of(rule_.on, is_reserved))) {
      refuse("no device causes its events, so it needs users, topic or webhook");
    }
    if (has("topic")) forbid({"once", "fallback_after"}, "it is for users, and this rule has a topic");
    if (rule_.fallback_after >= rule_.ttl) forbid({"fallback_after"}, "it must be shorter than the ttl");
    if (rule_.throttle > std::chrono::minutes(30)) forbid({"throttle"}, "the most is 30m");
    if (dedup_by_type_ && !has("type")) forbid({"dedup"}, "true uses type as the key, but there is no type");
    if (dedup_by_type_) rule_.dedup = rule_.type;
    rule_.gives_priority = has("priority");
    rule_.gives_dedup = has("dedup");
  }

  const Settings& settings_;
  Rule rule_;
  std::map<std::string, std::size_t> lines_;  ///< Of the keys that were given.
  bool dedup_by_type_ = false;
};

/// A gateway with no Redis of its own uses `--redis-password-file` for its rules' streams, which is safe only while
/// there is no doubt whose password it is.
void check_password_use(const Rule& rule, const Settings& settings, std::set<std::string>& servers) {
  if (rule.stream.empty()) return;
  const auto server = parse_redis_url(rule.stream_redis, settings);
  if (uses_redis_password_file(rule.stream_redis, settings)) servers.insert(server.seed.text());
  if (servers.size() > 1) refuse("--redis-password-file cannot be for two servers; put the passwords in the URLs");
}

}  // namespace

Rules read_rules(const Settings& settings) {
  Rules rules;
  if (settings.triggers.empty()) return rules;
  const auto error_at = [&settings](std::size_t line, std::string_view key, const std::exception& fault) {
    return UsageError(describe_fault(fmt::format("{}:{}: {}", settings.triggers, line, truncated(key, 64)), fault));
  };
  std::set<std::string> names;
  std::set<std::string> password_servers;
  for (const auto& [key, node] : parse_toml_file(settings.triggers)) {
    if (!equal_ignoring_case(key.str(), "trigger") || !node.is_array_of_tables()) {
      throw error_at(key.source().begin.line, key.str(),
                     std::runtime_error("each rule must start with [[trigger]], in two pairs of brackets"));
    }
    for (Node table : *node.as_array()) {
      RuleReader reader(settings);
      try {
        rules.push_back(std::make_shared<const Rule>(reader.read(*table.as_table())));
        if (!names.insert(rules.back()->name).second)
          refuse("an earlier rule is also named {}", excerpt(rules.back()->name));
        check_password_use(*rules.back(), settings, password_servers);
      } catch (const std::exception& error) {
        throw error_at(reader.line, reader.key, error);
      }
    }
  }
  return rules;
}

}  // namespace ramen
