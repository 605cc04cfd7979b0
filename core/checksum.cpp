#include "core/checksum.hpp"

#include <zlib.h>

namespace ramen {

std::uint32_t checksum(std::uint64_t number, std::initializer_list<std::string_view> texts) {
  uLong sum = static_cast<std::uint32_t>(number ^ (number >> 32U));
  for (const auto text : texts) {
    // A null pointer would start the sum afresh.
    if (!text.empty()) sum = ::crc32_z(sum, reinterpret_cast<const Bytef*>(text.data()), text.size());
  }
  return static_cast<std::uint32_t>(sum);
}

}  // namespace ramen
