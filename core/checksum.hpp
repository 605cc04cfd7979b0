#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace ramen {

/// The CRC-32 of a number and some texts, one after the other. It is stored.
std::uint32_t checksum(std::uint64_t number, std::initializer_list<std::string_view> texts);

}  // namespace ramen
