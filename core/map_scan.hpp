#pragma once

#include <cstddef>

namespace ramen {

/// Walks a hash map a part at a time. The map may change between the parts: what is there throughout is visited.
class MapScan {
 public:
  /// Visits some more entries, and gives true once it has visited all. `visit` gives the number of steps that it took.
  template <class Map, class Visit>
  bool advance(const Map& map, const Visit& visit) {
    constexpr std::size_t most_steps = 50'000;
    // When it grows, its entries move.
    if (buckets_ != map.bucket_count()) next_ = 0;
    buckets_ = map.bucket_count();
    for (std::size_t steps = 0; next_ < buckets_ && steps < most_steps; ++next_, ++steps) {
      for (auto each = map.begin(next_); each != map.end(next_); ++each) steps += visit(each->first, each->second);
    }
    return next_ == buckets_;
  }

 private:
  std::size_t buckets_ = 0;
  std::size_t next_ = 0;
};

}  // namespace ramen
