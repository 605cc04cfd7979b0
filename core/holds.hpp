#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "core/topic.hpp"

namespace ramen {

/// Whom some messages were published to.
struct Recipients {
  std::vector<std::string> users;
  std::vector<std::string> topics;
};

/// Whose publishers must wait, because a client that reads them is far behind.
struct Holds {
  bool empty() const { return users.empty(); }

  bool concern(const Recipients& recipients) const {
    const auto is_held = [this](std::string_view topic) { return topics.contains(topic); };
    return std::ranges::any_of(recipients.users, [this](const auto& user) { return users.contains(user); }) ||
           std::ranges::any_of(recipients.topics,
                               [&](const auto& topic) { return std::ranges::any_of(covering_topics(topic), is_held); });
  }

  std::set<std::string, std::less<>> users;
  std::set<std::string, std::less<>> topics;  ///< The subscriptions of those clients.
};

}  // namespace ramen
