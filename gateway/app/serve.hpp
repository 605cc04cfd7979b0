#pragma once

#include "gateway/config/settings.hpp"

namespace ramen {

/// Serves until SIGTERM or SIGINT, and returns the exit status. Throws `std::runtime_error` if it cannot start.
int serve(Settings settings);

/// Tries all that `serve` would read, short of the port and the store. Throws `std::runtime_error`.
void check_files(const Settings& settings);

}  // namespace ramen
