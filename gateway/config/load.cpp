#include "gateway/config/load.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "core/text.hpp"
#include "gateway/config/options.hpp"

namespace ramen {
namespace {

/// An empty variable is unset, as container tools leave them.
GivenOptions read_environment(const std::vector<Option>& options) {
  GivenOptions given;
  for (const Option& option : options) {
    const char* value = std::getenv(option.variable().c_str());
    if (!value || trimmed(value).empty()) continue;
    Given& entry = given[std::string(option.name)] = {option.variable(), {}};
    for (const auto item :
         option.kind == Option::Kind::repeatable ? split(value, ',') : std::vector{std::string_view(value)}) {
      if (!trimmed(item).empty()) entry.values.emplace_back(item);
    }
    if (entry.values.size() > 1) entry.source += ", split at its commas,";
  }
  return given;
}

/// A secret and its file are one setting, so the stronger source wins whichever form it uses.
void add_weaker(GivenOptions& given, GivenOptions weaker) {
  for (const auto& [name, entry] : given)
    weaker.erase(name.ends_with("-file") ? name.substr(0, name.size() - 5) : name + "-file");
  given.merge(weaker);
}

}  // namespace

Settings load_settings(GivenOptions flags, const std::string& config_path) {
  Settings settings;
  const auto options = bind_options(settings);
  add_weaker(flags, read_environment(options));
  if (!config_path.empty()) add_weaker(flags, read_config_file(config_path));

  for (const Option& option : options) {
    const auto found = flags.find(option.name);
    if (found == flags.end()) continue;
    if (option.kind == Option::Kind::single && flags.contains(found->first + "-file")) {
      throw UsageError(fmt::format("give --{0} or --{0}-file, not both", option.name));
    }
    const auto& values = found->second.values;
    const bool repeatable = option.kind == Option::Kind::repeatable;
    if (!repeatable && std::ranges::adjacent_find(values, std::not_equal_to()) != values.end()) {
      throw UsageError(fmt::format("{} is given twice, and takes one value", found->second.source));
    }
    settings.given.insert(option.name);
    try {
      for (const auto& value : values) option.apply(value);
    } catch (const std::runtime_error& error) {
      const std::string_view cause = error.what();
      throw UsageError(fmt::format("{}{} {}", found->second.source, cause.starts_with("is ") ? "" : ":", cause));
    }
  }
  return settings;
}

}  // namespace ramen
