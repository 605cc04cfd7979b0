#pragma once

#include "core/triggers/rule_index.hpp"
#include "gateway/config/settings.hpp"

namespace ramen {

/// The rules in the `--triggers` file; none if there is no such setting. Throws `UsageError`, with the line.
Rules read_rules(const Settings& settings);

}  // namespace ramen
