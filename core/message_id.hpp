#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <string_view>

#include "core/time.hpp"

namespace ramen {

/// A UUIDv7.
struct MessageId {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  /// Reads the 36-character form, in either letter case.
  static std::optional<MessageId> parse(std::string_view text);
  void append_to(std::string& out) const;
  std::string text() const;

  /// When it was made. None if it is some other kind of UUID.
  std::optional<Time> time() const {
    if ((high >> 12U & 0xFU) != 7) return std::nullopt;
    return Time(std::chrono::milliseconds(high >> 16U));
  }

  /// The id of something made from this message. The same `purpose` always gives the same id.
  MessageId derived(std::string_view purpose) const;

  auto operator<=>(const MessageId&) const = default;
};

/// Makes ids that always rise, even if the clock goes back. They are unique, not secret. One for each thread.
class IdSource {
 public:
  explicit IdSource(std::uint64_t seed) : random_(seed) {}
  MessageId next(Time now);

 private:
  std::mt19937_64 random_;
  std::uint64_t last_stamp_ = 0;  ///< Milliseconds, then a 12-bit fraction.
};

}  // namespace ramen
