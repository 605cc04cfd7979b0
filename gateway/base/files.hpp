#pragma once

#include <string>

namespace ramen {

/// A whole text file, less any byte order mark. Throws `std::runtime_error` if it cannot be read, or is over 16 MiB.
std::string read_file(const std::string& path);

}  // namespace ramen
