#include <doctest/doctest.h>
#include <fmt/core.h>

#include <random>

#include "core/device.hpp"
#include "core/gateway_status.hpp"

using namespace ramen;
using namespace std::chrono_literals;

namespace {

constexpr Time start(1'800'000'000s);

}  // namespace

TEST_CASE("a device's records keep the newest half of each kind, and know when they are whole") {
  constexpr std::size_t most = DeviceProfile::undelivered_kept;
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    DeviceProfile profile;
    std::vector<MessageRecord> all;
    for (std::uint64_t i = 0; i < 150; ++i) {
      const Fate fate = random() % 50 < seed ? Fate::expired : Fate::replaced;
      profile.undelivered.push_back(all.emplace_back(MessageRecord{{i, 0}, "", start + Duration(i), false, fate}));
      if (random() % 4 != 0) continue;
      profile.trim_undelivered();
      REQUIRE(profile.undelivered.size() == std::min(all.size(), most));

      PerRecordKind<std::size_t> newer;
      bool has_all_newer = true;
      for (auto each = all.rbegin(); each != all.rend(); ++each) {
        const bool is_kept = std::ranges::count(profile.undelivered, each->id, &MessageRecord::id) == 1;
        if (++newer[each->kind()] <= most / 2) REQUIRE(is_kept);
        has_all_newer = has_all_newer && is_kept;
        if (!has_all_newer) REQUIRE(!profile.has_undelivered_since(each->time));
      }
      REQUIRE(profile.has_undelivered_since(all.back().time));
    }
  }
}

TEST_CASE("a topic is busy for 50 to 60 seconds") {
  BusyTopics topics;
  topics.count({"a", 2, 20}, start);
  topics.count({"a", 1, 10}, start + 30s);
  CHECK(topics.busiest(start + 59s).at(0).messages == 3);
  CHECK(topics.busiest(start + 60s).at(0).bytes == 10);
  topics.count({"b", 5, 50}, start + 60s);
  CHECK(topics.busiest(start + 60s).at(1).messages == 1);
  CHECK(topics.busiest(start + 120s).empty());
}

TEST_CASE("a busy topic shows among any number of quiet ones, and no count is too high") {
  BusyTopics topics;
  for (int i = 0; i < 100'000; ++i) topics.count({i % 50 == 0 ? "busy" : fmt::format("quiet/{}", i), 1, 1}, start);
  const auto busiest = topics.busiest(start);
  CHECK(busiest.size() == BusyTopics::reported);
  CHECK(busiest[0].topic == "busy");
  CHECK(busiest[0].messages == 2000);
  CHECK(busiest[1].messages == 1);
}

TEST_CASE("a silent gateway is listed for five minutes, or until one of its name has started") {
  const GatewayStatus crashed{"1", "host:80", start};
  const std::vector<GatewayStatus> others{crashed, {"2", "host:81", start + 1s}};
  CHECK(!crashed.is_outdated(others, start + 5min));
  CHECK(crashed.is_outdated(others, start + 5min + 1s));

  // Two that run may have the same name.
  const std::vector<GatewayStatus> namesakes{crashed, {"3", "host:80", start + 1s}};
  CHECK(!crashed.is_outdated(namesakes, start + 5s));
  CHECK(crashed.is_outdated(namesakes, start + 6s));
  CHECK(!namesakes[1].is_outdated(namesakes, start + 1min));
}
