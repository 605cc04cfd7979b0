#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ramen::redis {

using Slot = std::uint16_t;
inline constexpr std::size_t slot_count = 16384;

/// The cluster slot of a key or a sharded channel.
Slot slot_of(std::string_view key);

/// A pattern for `MATCH` that stands for just `text`.
std::string literal_pattern(std::string_view text);

/// A command, encoded as its arguments are added.
class Command {
 public:
  template <class... Arguments>
  explicit Command(std::string_view name, const Arguments&... arguments) {
    arguments_.reserve(usual_bytes);
    add(name, arguments...);
  }

  template <class... Arguments>
  Command& add(const Arguments&... arguments) {
    (add_one(arguments), ...);
    return *this;
  }

  /// Adds all of `other`, whose name is then one more argument.
  Command& add_all(const Command& other) {
    arguments_ += other.arguments_;
    count_ += other.count_;
    return *this;
  }

  void append_to(std::string& out) const;
  std::size_t bytes() const { return arguments_.size(); }

 private:
  static constexpr std::size_t usual_bytes = 256;

  void add_one(std::string_view text);
  void add_one(std::uint64_t number);

  std::string arguments_;
  std::size_t count_ = 0;
};

}  // namespace ramen::redis
