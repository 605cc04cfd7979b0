#include "core/checksum.hpp"

#include <xxhash.h>

namespace ramen {

std::uint32_t checksum(std::uint64_t number, std::initializer_list<std::string_view> texts) {
  for (const auto text : texts) number = XXH3_64bits_withSeed(text.data(), text.size(), number);
  return static_cast<std::uint32_t>(number);
}

}  // namespace ramen
