#include "gateway/config/load.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "core/text.hpp"
#include "gateway/config/bad_value.hpp"
#include "gateway/config/options.hpp"

namespace ramen {
namespace {

std::string without_spelling(std::string_view variable) {
  std::string letters = lower_case(variable);
  std::erase_if(letters, [](char c) { return c == '_' || c == '-'; });
  if (letters.ends_with('s')) letters.pop_back();
  return letters;
}

/// A misspelt key would leave the gateway open. Other variables with the prefix are let be: Kubernetes makes some.
void refuse_near_misses(const std::vector<Option>& options) {
  TextMap<std::string> spellings;
  for (const Option& option : options) spellings[without_spelling(option.variable())] = option.variable();
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view name = split(*entry, '=').front();
    const auto meant = spellings.find(without_spelling(name));
    if (meant != spellings.end() && meant->second != name && !std::getenv(meant->second.c_str()))
      throw UsageError(fmt::format("{} is no setting; did you mean {}?", name, meant->second));
  }
}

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
  refuse_near_misses(options);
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
      throw UsageError(describe_fault(found->second.source, error));
    }
  }
  for (std::string& topic : settings.presence) topic = normal_topic(topic);
  return settings;
}

}  // namespace ramen
