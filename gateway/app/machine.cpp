#include "gateway/app/machine.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "core/text.hpp"

namespace ramen {
namespace {

/// The lowest number in the file `name` of a cgroup and those above it. In a container only the top may be there.
std::size_t lowest_limit(const std::filesystem::path& mount, std::filesystem::path group, const char* name) {
  for (std::size_t lowest = SIZE_MAX;; group = group.parent_path()) {
    if (std::size_t limit = 0; std::ifstream(mount / group.relative_path() / name) >> limit)
      lowest = std::min(lowest, limit);
    if (!group.has_relative_path()) return lowest;
  }
}

}  // namespace

std::size_t usable_memory(const std::filesystem::path& root) {
  auto bytes = static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES)) * static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; ::getrlimit(resource, &limit) == 0) bytes = std::min<std::size_t>(bytes, limit.rlim_cur);
  }
  // Each line is ID:CONTROLLERS:PATH, and version 2 names no controllers.
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const auto fields = split(line, ':');
    if (fields.size() < 3) continue;
    const std::string group = line.substr(fields[0].size() + fields[1].size() + 2);
    if (fields[1].empty()) {
      for (const char* name : {"memory.max", "memory.high"})
        bytes = std::min(bytes, lowest_limit(root / "sys/fs/cgroup", group, name));
    } else if (fields[1] == "memory") {
      bytes = std::min(bytes, lowest_limit(root / "sys/fs/cgroup/memory", group, "memory.limit_in_bytes"));
    }
  }
  return bytes;
}

std::size_t usable_cpus() {
  cpu_set_t allowed;
  std::size_t cpus =
      ::sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? static_cast<std::size_t>(CPU_COUNT(&allowed)) : 1;
  std::size_t quota = 0;
  std::size_t period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0)
    cpus = std::min(cpus, (quota + period - 1) / period);
  return std::max<std::size_t>(cpus, 1);
}

std::size_t raise_open_file_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  return ::setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

std::string host_name() {
  utsname names{};
  ::uname(&names);
  return names.nodename;
}

}  // namespace ramen
