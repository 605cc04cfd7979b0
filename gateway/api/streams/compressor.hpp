#pragma once

#include <deque>
#include <optional>
#include <unordered_map>

#include "core/rate_limiter.hpp"

#include "gateway/node/traffic_stats.hpp"
#include "protocol/deflate.hpp"

namespace ramen {

/// One loop's compressor, for all its streams. It keeps its latest work, so that a broadcast is compressed once.
class Compressor {
 public:
  /// Bytes of new text: under half of a core. Past it messages go as they are, which costs far less.
  static constexpr Rate most_work{32 * mib, std::chrono::seconds(2)};

  Compressor(std::size_t least_bytes, std::size_t most_kept_bytes, TrafficStats& stats)
      : least_bytes_(least_bytes), most_kept_bytes_(most_kept_bytes), stats_(stats) {}

  /// Null if it should go as it is. The result is good until the next call.
  const Deflated* deflate(std::string_view text) { return text.size() < least_bytes_ ? nullptr : find_or_add(text); }

 private:
  struct Entry {
    std::size_t footprint() const { return text.size() + deflated.blocks.size() + 2 * sizeof(Entry); }

    std::string text;
    Deflated deflated;  ///< With no blocks if they were no smaller.
  };

  /// Every text has its message's id near the start, so the rest need only be compared.
  struct HashOfStart {
    std::size_t operator()(std::string_view text) const { return TextHash()(text.substr(0, 96)) + text.size(); }
  };

  const Deflated* find_or_add(std::string_view text);
  const Entry& add(std::string_view text);

  std::size_t least_bytes_;
  std::size_t most_kept_bytes_;
  TrafficStats& stats_;
  std::optional<Deflater> deflater_;
  RateLimiter work_{most_work};
  std::deque<Entry> entries_;  ///< Oldest first.
  std::size_t kept_bytes_ = 0;

  /// By the text, and not by the id: messages can share an id, and one's text must never go to another's reader.
  std::unordered_map<std::string_view, const Entry*, HashOfStart> index_;
};

}  // namespace ramen
