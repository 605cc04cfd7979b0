#pragma once

#include <array>

#include "core/text.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/base/log.hpp"

namespace ramen {

/// What a rule does. `docs/triggers.md` describes each.
enum class Outcome : std::uint8_t {
  matched,
  pushed,
  posted,
  empty,
  unchanged,
  throttled,
  superseded,
  skipped,
  looped,
  retried,
  failed,
  expired,
  overflowed,
};
inline constexpr std::array<std::string_view, 13> outcome_names{
    "matched", "pushed", "posted",  "empty",  "unchanged", "throttled", "superseded",
    "skipped", "looped", "retried", "failed", "expired",   "overflowed"};

/// One rule's counts and log.
class RuleStats {
 public:
  explicit RuleStats(std::string rule) : rule_(std::move(rule)) {}

  void count(Outcome outcome) { ++counts[static_cast<std::size_t>(outcome)]; }

  /// Counts, and logs each outcome at most once a second.
  void warn(Outcome outcome, std::string_view cause, std::size_t times = 1) {
    const auto index = static_cast<std::size_t>(outcome);
    counts[index] += times;
    if (!warnings_[index].is_due(instant_now())) return;
    log::warn("trigger {} {}: {}", excerpt(rule_), outcome_names[index], cause);
  }

  std::array<std::uint64_t, outcome_names.size()> counts{};
  std::uint64_t calls = 0;
  Duration call_time{};

 private:
  std::string rule_;
  std::vector<Interval> warnings_{outcome_names.size(), Interval(std::chrono::seconds(1))};
};

}  // namespace ramen
