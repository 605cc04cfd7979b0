#include "gateway/api/http/exposition.hpp"

#include <prometheus/text_serializer.h>

#include <cmath>
#include <limits>

namespace ramen {

void Exposition::sample(double value, std::vector<prometheus::ClientMetric::Label> labels) {
  auto& metric = families_.back().metric.emplace_back();
  metric.label = std::move(labels);
  metric.counter.value = metric.gauge.value = value;
}

void Exposition::sample(std::uint64_t value, std::vector<prometheus::ClientMetric::Label> labels) {
  sample(static_cast<double>(value), std::move(labels));
}

void Exposition::single(const char* name, Type type, const char* help, std::uint64_t value) {
  family(name, type, help);
  sample(value);
}

void Exposition::histogram(const char* name, const char* help, const Histogram& counts, int first, int last,
                           double unit) {
  family(name, Type::Histogram, help);
  auto& histogram = families_.back().metric.emplace_back().histogram;
  for (int i = 0; const auto count : counts.buckets) {
    histogram.sample_count += count;
    if (i >= first && i <= last) histogram.bucket.push_back({histogram.sample_count, std::ldexp(1, i) / unit});
    ++i;
  }
  histogram.bucket.push_back({histogram.sample_count, std::numeric_limits<double>::infinity()});
  histogram.sample_sum = static_cast<double>(counts.sum) / unit;
}

std::string Exposition::text() const {
  return prometheus::TextSerializer().Serialize(families_);
}

}  // namespace ramen
