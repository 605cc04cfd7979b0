#include "gateway/base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <memory>

#include "protocol/json_text.hpp"

namespace ramen::log {
namespace {

bool as_json = false;

spdlog::logger& logger() {
  static spdlog::logger instance("ramen", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  return instance;
}

spdlog::level::level_enum spdlog_level(Level level) {
  return static_cast<spdlog::level::level_enum>(spdlog::level::debug + static_cast<int>(level));
}

}  // namespace

void configure(std::string_view level, bool json) {
  as_json = json;
  logger().set_level(spdlog::level::from_str(std::string(level)));
  logger().set_pattern(json ? R"({"time":"%Y-%m-%dT%T.%eZ","level":"%l","message":%v})" : "%Y-%m-%dT%T.%eZ %l %v",
                       spdlog::pattern_time_type::utc);
}

bool enabled(Level level) {
  return logger().should_log(spdlog_level(level));
}

void write(Level level, std::string_view text) {
  if (!enabled(level)) return;
  std::string line = json_string(text);
  if (!as_json) {
    // JSON's escapes keep a line whole, but quotes read better bare.
    line = line.substr(1, line.size() - 2);
    for (auto at = line.find("\\\""); at != std::string::npos; at = line.find("\\\"", at + 1)) line.erase(at, 1);
  }
  logger().log(spdlog_level(level), spdlog::string_view_t(line));
}

void unexpected(const std::exception& cause) {
  error("a handler failed, and the gateway carries on: {}", cause.what());
}

}  // namespace ramen::log
