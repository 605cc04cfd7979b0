#include "gateway/services/triggers/plan.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/topic.hpp"
#include "gateway/net/url.hpp"

namespace ramen {
namespace {

constexpr std::size_t longest_request_head = 8 * kib;

std::string one_token(std::string_view path, std::string_view text) {
  if (path != "topic" && text.find('/') != text.npos) {
    throw invalid("event", "{} is {}, which is more than one token of a topic", path, excerpt(text));
  }
  return std::string(text);
}

/// An empty value would ask for the folder above.
std::string path_text(std::string_view path, std::string_view text) {
  if (text.empty()) throw invalid("event", "{} is empty, and so cannot be part of a URL's path", path);
  return percent_encode(text);
}

std::string encoded_text(std::string_view /*path*/, std::string_view text) {
  return percent_encode(text);
}

std::string render_url(const UrlTemplate& url, const EventFields& fields) {
  check_url_path(url.path.render(fields));
  return url.origin + url.path.render(fields, path_text) + url.query.render(fields, encoded_text);
}

void plan_call(const Rule& rule, const EventFields& fields, Plan& plan) {
  plan.url = render_url(*rule.url, fields);
  std::size_t bytes = plan.url.size();
  for (const auto& [name, value] : rule.headers) {
    bytes += plan.headers.emplace_back(name + ": " + value.render(fields, encoded_text)).size();
  }
  if (bytes > longest_request_head) {
    throw invalid("event", "the URL and headers would be {} bytes; the most is {}", bytes, longest_request_head);
  }
}

}  // namespace

void check_url_path(std::string decoded) {
  // Some servers decode a path before they resolve its dots, so it is checked as they would see it.
  std::ranges::replace(decoded, '\\', '/');
  for (const auto segment : split(decoded, '/')) {
    const auto name = segment.substr(0, segment.find(';'));
    if (name == "." || name == "..")
      throw invalid("event", "the URL's path would be {}, which climbs", excerpt(decoded));
  }
}

Plan make_plan(const Rule& rule, const EventFields& fields, const Limits& limits) {
  const auto name = [&](std::string_view key, const Template& source) {
    std::string text = source.render(fields);
    if (!source.empty()) check_name(key, text, limits);
    return text;
  };
  Plan plan;
  plan.device = name("device", rule.device);
  plan.app = name("app", rule.app);
  plan.type = name("type", rule.type);
  plan.dedup_key = name("dedup", rule.dedup);
  if (rule.url) plan_call(rule, fields, plan);

  if (!rule.topic.empty()) {
    plan.topic = normal_topic(rule.topic.render(fields, one_token));
    check_publish_topic(plan.topic, limits);
  } else if (!rule.users.empty()) {
    for (const Template& user : rule.users) std::ranges::move(user.render_list(fields), std::back_inserter(plan.users));
    std::ranges::sort(plan.users);
    plan.users.erase(std::unique(plan.users.begin(), plan.users.end()), plan.users.end());
    if (plan.users.empty()) throw invalid("event", "the event names no users");
  } else if (rule.every > Duration::zero() || is_reserved(text_at(fields, "topic"))) {
    const std::string user = text_at(fields, "data.user");
    if (user.empty() && rule.is_webhook) return plan;
    if (user.empty()) throw invalid("event", "the event has no data.user, so it has no recipient");
    plan.users = {user};
    plan.device = text_at(fields, "data.device");
    plan.app = text_at(fields, "data.app");
  } else if (!rule.is_webhook) {
    throw invalid("event", "no device caused the event, so it has no recipient");
  }
  for (const auto& user : plan.users) check_name("user", user, limits);
  return plan;
}

}  // namespace ramen
