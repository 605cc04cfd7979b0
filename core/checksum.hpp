#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace ramen {

/// The low half of each text's XXH3, seeded with the last one's, and the first with `number`. It is stored.
std::uint32_t checksum(std::uint64_t number, std::initializer_list<std::string_view> texts);

}  // namespace ramen
