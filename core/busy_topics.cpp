#include "core/busy_topics.hpp"

#include <algorithm>
#include <tuple>

namespace ramen {
namespace {

constexpr std::size_t topics_in_a_period = 256;

std::int64_t period_number_of(Time time) {
  return time.time_since_epoch() / std::chrono::seconds(10);
}

/// At least half go.
void forget_quiet(auto& topics) {
  std::vector<std::uint64_t> counts;
  counts.reserve(topics.size());
  for (const auto& [topic, each] : topics) counts.push_back(each.messages);
  const auto median = counts.begin() + static_cast<std::ptrdiff_t>(counts.size() / 2);
  std::ranges::nth_element(counts, median);
  const auto fewer = std::erase_if(topics, [&median](const auto& each) { return each.second.messages < *median; });
  // Not all that tie for the middle, which may be all that there are.
  auto left = static_cast<std::ptrdiff_t>(counts.size() / 2 - fewer);
  std::erase_if(topics, [&](const auto& each) { return each.second.messages == *median && left-- > 0; });
}

}  // namespace

std::vector<TopicTraffic> busiest_of(std::vector<TopicTraffic> parts, std::size_t most) {
  std::ranges::sort(parts, {}, &TopicTraffic::topic);
  std::vector<TopicTraffic> sums;
  for (TopicTraffic& part : parts) {
    if (sums.empty() || sums.back().topic != part.topic) sums.push_back({std::move(part.topic)});
    sums.back().messages += part.messages;
    sums.back().bytes += part.bytes;
  }
  std::ranges::sort(sums, [](const TopicTraffic& a, const TopicTraffic& b) {
    return std::tie(b.messages, a.topic) < std::tie(a.messages, b.topic);
  });
  sums.resize(std::min(sums.size(), most));
  return sums;
}

void BusyTopics::count(const TopicTraffic& traffic, Time now) {
  const std::int64_t number = period_number_of(now);
  Period& period = periods_[static_cast<std::size_t>(number) % periods_.size()];
  if (period.number != number) period = {number, {}};
  if (period.topics.size() >= topics_in_a_period && !period.topics.contains(traffic.topic)) forget_quiet(period.topics);
  Counts& counts = period.topics[traffic.topic];
  counts.messages += traffic.messages;
  counts.bytes += traffic.bytes;
}

std::vector<TopicTraffic> BusyTopics::busiest(Time now) const {
  std::vector<TopicTraffic> parts;
  for (const Period& period : periods_) {
    const std::int64_t age = period_number_of(now) - period.number;
    if (age < 0 || age >= std::ssize(periods_)) continue;
    for (const auto& [topic, counts] : period.topics) parts.push_back({topic, counts.messages, counts.bytes});
  }
  return busiest_of(std::move(parts), reported);
}

}  // namespace ramen
