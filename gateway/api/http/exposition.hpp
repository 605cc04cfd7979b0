#pragma once

#include <prometheus/metric_family.h>

#include <string>
#include <vector>

#include "core/histogram.hpp"

namespace ramen {

/// Metrics in Prometheus's text format. A sample joins the family that was last begun.
class Exposition {
 public:
  using Type = prometheus::MetricType;

  void family(const char* name, Type type, const char* help) { families_.push_back({name, help, type, {}}); }
  void sample(double value, std::vector<prometheus::ClientMetric::Label> labels = {});
  void sample(std::uint64_t value, std::vector<prometheus::ClientMetric::Label> labels = {});
  void single(const char* name, Type type, const char* help, std::uint64_t value);

  template <class Names, class Values>
  void samples(const char* label, const Names& names, const Values& values) {
    for (std::size_t i = 0; i < names.size(); ++i) sample(values[i], {{label, std::string(names[i])}});
  }

  /// Shows the buckets `first` to `last`, with the values divided by `unit`.
  void histogram(const char* name, const char* help, const Histogram& counts, int first, int last, double unit);
  void seconds(const char* name, const char* help, const Histogram& counts) {
    histogram(name, help, counts, 6, 30, 1e6);
  }

  std::string text() const;

 private:
  std::vector<prometheus::MetricFamily> families_;
};

}  // namespace ramen
