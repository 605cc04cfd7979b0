#pragma once

#include <optional>
#include <set>

#include "core/limits.hpp"
#include "core/message.hpp"
#include "core/triggers/template.hpp"

namespace ramen {

/// The form in which `where` compares values: 3, 3.0 and "3" are the same.
std::string comparable(const EventField::Value& value);

/// Holds if the field, or any item of it, is one of the values.
struct Condition {
  bool holds(const EventFields& fields) const;

  std::string path;
  std::set<std::string> any_of;  ///< As `comparable` gives them.
};

/// A URL whose scheme and host no event can change.
struct UrlTemplate {
  std::string origin;
  Template path;
  Template query;  ///< With its `?`.
};

/// One `[[trigger]]`. `docs/triggers.md` describes each key.
struct Rule {
  /// The first that does not hold, or null.
  const Condition* failed_condition(const EventFields& fields) const;

  /// Whether its recipient is the device that caused the event.
  bool answers_device() const { return !is_webhook && users.empty() && topic.empty(); }

  /// How long after an event it may still act.
  Duration lifetime() const { return ttl + throttle; }

  /// The paths that its conditions and templates read.
  FieldPaths paths() const;

  std::string name;

  // One source.
  std::vector<std::string> on;
  Duration every{};
  std::string stream;
  std::string stream_group;
  std::string stream_redis;

  std::vector<Condition> where;

  std::vector<Template> users;
  Template topic;
  Template device;
  Template app;

  std::optional<UrlTemplate> url;  ///< Of `fetch` or `webhook`.
  bool is_webhook = false;
  std::vector<std::pair<std::string, Template>> headers;
  std::string secret;  ///< Empty for the gateway's, which a reload may change while the rule stays.
  Duration timeout = std::chrono::seconds(5);
  std::size_t concurrency = 16;

  Template type;
  Template dedup;
  Priority priority = Priority::medium;
  Duration ttl = default_ttl;
  bool has_default_ttl = true;
  bool gives_priority = false;  ///< With the next, what a type's defaults must leave as it is.
  bool gives_dedup = false;
  bool receipt = false;
  bool once = false;
  Duration fallback_after{};
  bool only_changed = false;
  Duration throttle{};
};

/// The trail of what `rule` makes of an event. Nothing if the rule has led to that event, or too many others have.
std::optional<std::string> trail_through(const Rule& rule, std::string_view trail);

}  // namespace ramen
