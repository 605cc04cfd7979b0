#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "core/text.hpp"
#include "core/time.hpp"

namespace ramen {

struct TopicTraffic {
  std::string topic;
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
};

/// Adds up the figures of each topic, and gives the `most` that have the most messages, in that order.
std::vector<TopicTraffic> busiest_of(std::vector<TopicTraffic> parts, std::size_t most);

/// Counts what was published to topics in the last 50 to 60 seconds. To stay small it forgets the quiet topics when it
/// has many, so a count may be too low, but never too high.
class BusyTopics {
 public:
  /// More than an answer has, since several loops' and gateways' are then added up.
  static constexpr std::size_t reported = 32;

  void count(const TopicTraffic& traffic, Time now);
  std::vector<TopicTraffic> busiest(Time now) const;

 private:
  struct Counts {
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
  };

  struct Period {
    std::int64_t number = 0;
    TextMap<Counts> topics;
  };

  std::array<Period, 6> periods_;
};

}  // namespace ramen
