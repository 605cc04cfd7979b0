#include <algorithm>
#include <iostream>
#include <string>

#include "gateway/app/commands/command_line.hpp"
#include "gateway/config/load.hpp"

int main(int argc, char** argv) {
  try {
    return ramen::run_command_line(argc, argv);
  } catch (const std::exception& error) {
    std::string line = error.what();
    std::ranges::replace(line, '\n', ' ');
    std::cerr << "ramen-gateway: " << line << '\n';
    return dynamic_cast<const ramen::UsageError*>(&error) ? 2 : 1;
  }
}
