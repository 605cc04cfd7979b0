#pragma once

#include "gateway/config/settings.hpp"

namespace ramen {

/// Fills in the settings that depend on the machine, and lowers the limits that were not given to fit its memory.
Settings fit_to_machine(Settings settings);

/// Sockets beyond `limit` that may be open, for those who have yet to show a credential or to be told that it is full.
std::size_t surplus_connections(std::size_t limit);

/// The limits that `fit_to_machine` may lower, as flags.
std::string describe_sizing(const Settings& settings);

}  // namespace ramen
