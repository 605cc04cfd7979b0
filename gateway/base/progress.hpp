#pragma once

#include <string>

#include "gateway/base/clock.hpp"
#include "gateway/base/log.hpp"

namespace ramen {

/// Logs how far a long job has come, once a second. A quick job logs nothing.
class Progress {
 public:
  explicit Progress(std::string job) : job_(std::move(job)) { lines_.is_due(instant_now()); }

  void report(std::uint64_t done, std::uint64_t all) {
    if (all > 0 && lines_.is_due(instant_now())) log::info("{}: {}%", job_, 100 * done / all);
  }

 private:
  std::string job_;
  Interval lines_{std::chrono::seconds(1)};
};

}  // namespace ramen
