#pragma once

#include <string_view>
#include <unordered_set>

#include "core/topic_logs.hpp"

namespace ramen {

/// What one user's subscriptions count for: each for itself, and each topic once for its log.
class SubscriptionCost {
 public:
  /// `topic` must outlive this.
  void add(std::string_view topic) {
    bytes_ += TopicLogs::membership_bytes(topic) + (seen_.insert(topic).second ? TopicLogs::log_bytes(topic) : 0);
  }

  /// With one more device, which holds `topics`.
  std::size_t with(const std::vector<std::string>& topics) const {
    std::size_t bytes = bytes_;
    for (const auto& topic : topics)
      bytes += TopicLogs::membership_bytes(topic) + (seen_.contains(topic) ? 0 : TopicLogs::log_bytes(topic));
    return bytes;
  }

 private:
  std::unordered_set<std::string_view> seen_;
  std::size_t bytes_ = 0;
};

}  // namespace ramen
