#pragma once

namespace ramen {

/// Does what the arguments ask, and returns the exit status. Throws `UsageError` or another `std::exception`.
int run_command_line(int argc, char** argv);

}  // namespace ramen
