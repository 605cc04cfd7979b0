#include "gateway/base/files.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <stdexcept>

#include "core/limits.hpp"

namespace ramen {

std::string read_file(const std::string& path) {
  constexpr std::size_t most_bytes = 16 * mib;
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
  if (std::filesystem::is_directory(path))
    throw std::runtime_error(fmt::format("cannot read {}: it is a directory", path));
  std::string text;
  for (std::istreambuf_iterator<char> next(file), end; next != end; ++next) {
    if (text.size() == most_bytes) throw std::runtime_error(fmt::format("cannot read {}: it is over 16 MiB", path));
    text += *next;
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

}  // namespace ramen
