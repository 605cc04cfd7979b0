#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <exception>
#include <string_view>

/// Lines on standard error. Whatever a line holds, it stays one line.
namespace ramen::log {

enum class Level : std::uint8_t { debug, info, warn, error };

void configure(std::string_view level, bool json);
bool enabled(Level level);
void write(Level level, std::string_view text);

template <class... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  if (enabled(Level::debug)) write(Level::debug, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warn, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::error, fmt::format(format, std::forward<Args>(args)...));
}

/// For an exception that no handler expected, which is a bug or a lack of memory.
void unexpected(const std::exception& cause);

/// Runs `work`, and gives whether it ended without an exception. One is logged, and goes no further.
template <class Work>
bool contain(Work&& work) {
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    unexpected(error);
    return false;
  }
}

}  // namespace ramen::log
