#pragma once

#include "core/triggers/rule.hpp"

namespace ramen {

/// A rule's templates, filled in from one event. An empty text is absent.
struct Plan {
  std::vector<std::string> users;  ///< For a webhook, the one whose device caused the event.
  std::string topic;
  std::string device;
  std::string app;
  std::string type;
  std::string dedup_key;
  std::string url;
  std::vector<std::string> headers;  ///< Each as `Name: value`.
};

/// Throws `Error` if a field is missing, or cannot stand in its place.
Plan make_plan(const Rule& rule, const EventFields& fields, const Limits& limits);

/// Throws `Error` if it has a `.` or `..` segment.
void check_url_path(std::string decoded);

}  // namespace ramen
