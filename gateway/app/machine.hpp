#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

namespace ramen {

/// The CPUs that the process may use, by its affinity and its cgroup's quota.
std::size_t usable_cpus();

/// The bytes that the process may use: the least of the machine's memory, its cgroups' limits and its resource limits.
/// `root` holds `proc` and `sys`.
std::size_t usable_memory(const std::filesystem::path& root = "/");

/// Raises the limit on open files as far as it may, and returns it.
std::size_t raise_open_file_limit();

std::string host_name();

}  // namespace ramen
