#pragma once

#include <cstdint>

namespace ramen {

/// A file may have no more pages. A higher page number, at the start of a page, would look like the mark of a leaf.
inline constexpr std::uint32_t most_wiped_pages = 0x09FF'FFFF;

/// The name of SQLite's usual file layer, but for one thing: it writes zeros for the unused middle of each leaf page.
/// SQLite leaves old copies of rows there when it packs a page, even with `secure_delete`.
const char* wiping_vfs();

}  // namespace ramen
