#pragma once

#include <string>
#include <string_view>
#include <vector>

/// Reads what Redis's `cmsgpack` writes. nlohmann_json takes no map whose keys are numbers, and Lua makes those.
namespace ramen::message_pack {

/// What it is not reads as empty or 0. True is 1.
struct Value {
  /// The member with this name, or nil.
  const Value& operator[](std::string_view name) const;

  std::uint64_t count() const { return number > 0 ? static_cast<std::uint64_t>(number) : 0; }

  bool is_nil = true;
  double number = 0;
  std::string_view text;
  std::vector<Value> keys;  ///< Of a map.
  std::vector<Value> items;
};

/// The first `count` values of `bytes`, which their texts point into. Throws `encoding::Damaged`.
std::vector<Value> unpack(std::string_view bytes, std::size_t count);

}  // namespace ramen::message_pack
