#include "gateway/config/toml_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "gateway/base/files.hpp"
#include "gateway/config/load.hpp"
#include "gateway/config/options.hpp"

namespace ramen {

toml::table parse_toml_file(const std::string& path) {
  try {
    return toml::parse(read_file(path));
  } catch (const toml::parse_error& error) {
    // The library goes on to quote what it saw, which may be part of a secret.
    const std::string_view cause = error.description();
    throw UsageError(fmt::format("{}:{}: this is not TOML in UTF-8: {}", path, error.source().begin.line,
                                 cause.substr(0, cause.find(", saw"))));
  } catch (const std::runtime_error& error) {
    throw UsageError(error.what());
  }
}

std::optional<std::string> scalar_text(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* number = node.as_integer()) return std::to_string(number->get());
  if (const auto* number = node.as_floating_point()) return fmt::format("{}", number->get());
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  return std::nullopt;
}

GivenOptions read_config_file(const std::string& path) {
  Settings unused;
  const auto options = bind_options(unused);
  GivenOptions given;
  for (const auto& [key, node] : parse_toml_file(path)) {
    const std::string place = fmt::format("{}:{}", path, key.source().begin.line);
    std::string name = lower_case(key.str());
    std::ranges::replace(name, '_', '-');
    const auto option = std::ranges::find(options, name, &Option::name);
    if (option == options.end()) {
      throw UsageError(fmt::format("{}: unknown key {}; the keys are the flags in --help{}", place, excerpt(key.str()),
                                   node.is_table() ? ", with no [sections]" : ""));
    }
    if (given.contains(name)) throw UsageError(fmt::format("{}: {} is given twice", place, name));

    Given& entry = given[name] = {fmt::format("{}: {}", place, key.str()), {}};
    const bool repeatable = option->kind == Option::Kind::repeatable;
    const auto add = [&](const toml::node& value) {
      auto text = scalar_text(value);
      if (!text)
        throw UsageError(fmt::format("{} must be {}", entry.source,
                                     repeatable ? "a string, or an array of them" : "one string, number or boolean"));
      entry.values.push_back(std::move(*text));
    };
    if (repeatable && node.is_array()) {
      for (const auto& item : *node.as_array()) add(item);
    } else {
      add(node);
    }
  }
  return given;
}

}  // namespace ramen
