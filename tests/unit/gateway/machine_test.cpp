#include "gateway/app/machine.hpp"

#include <doctest/doctest.h>

#include <fstream>
#include <map>

#include "scratch_folder.hpp"

namespace ramen::test {
namespace {

/// What a process may use whose `/proc/self/cgroup` says `groups`, with these files under `/sys/fs/cgroup`.
std::size_t memory_in(const std::string& groups, const std::map<std::string, std::string>& files) {
  const ScratchFolder root;
  const auto write = [](const std::filesystem::path& path, const std::string& text) {
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  };
  write(root.path() / "proc/self/cgroup", groups);
  for (const auto& [name, text] : files) write(root.path() / "sys/fs/cgroup" / name, text);
  return usable_memory(root.path());
}

TEST_CASE("memory: a container's limit is found, in either version of cgroups") {
  CHECK(memory_in("0::/", {{"memory.max", "536870912"}, {"memory.high", "max"}}) == 536870912);
  // Version 1 names the group as the host sees it, and mounts it at the top.
  CHECK(memory_in("5:cpu,cpuacct:/docker/1f\n4:memory:/docker/1f\n0::/",
                  {{"memory/memory.limit_in_bytes", "536870912"}}) == 536870912);
}

TEST_CASE("memory: the lowest limit of a cgroup and those above it holds, and a neighbour's does not") {
  const std::string groups = "0::/a.slice/b:c.service";
  CHECK(memory_in(groups, {{"a.slice/memory.max", "2000"}, {"a.slice/b:c.service/memory.max", "3000"}}) == 2000);
  CHECK(memory_in(groups, {{"a.slice/memory.max", "2000"}, {"a.slice/b:c.service/memory.high", "1000"}}) == 1000);
  CHECK(memory_in(groups, {{"a.slice/memory.max", "2000"}, {"a.slice/d.service/memory.max", "1000"}}) == 2000);
}

TEST_CASE("memory: a cgroup with no limit leaves the machine's") {
  const std::size_t machine = memory_in("", {});
  CHECK(machine > 0);
  CHECK(memory_in("0::/", {{"memory.max", "max"}}) == machine);
  CHECK(memory_in("4:memory:/", {{"memory/memory.limit_in_bytes", "9223372036854771712"}}) == machine);
}

}  // namespace
}  // namespace ramen::test
