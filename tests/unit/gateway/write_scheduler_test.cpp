#include "gateway/net/write_scheduler.hpp"

#include <doctest/doctest.h>

#include <functional>
#include <numeric>
#include <utility>

namespace ramen::test {
namespace {

using namespace std::chrono_literals;
using Slots = std::vector<WriteScheduler::Slot>;

/// A loop whose clock moves only by `write_time` for each write.
struct FakeLoop final : WriteScheduler::Host {
  Instant now() override { return clock; }
  void request_turn() override { wants_turn = true; }
  void write(WriteScheduler::Slot slot) override {
    clock += write_time;
    written.push_back(slot);
    if (on_write) on_write(slot);
  }

  /// Gives what was written.
  Slots turn() {
    REQUIRE(std::exchange(wants_turn, false));
    scheduler.run_turn();
    return std::exchange(written, {});
  }

  void add_round(WriteScheduler::Slot count) {
    for (WriteScheduler::Slot slot = 0; slot < count; ++slot) scheduler.add(slot, false);
  }

  WriteScheduler scheduler{*this};
  Instant clock;
  Duration write_time = 250us;
  Slots written;
  std::function<void(WriteScheduler::Slot)> on_write;
  bool wants_turn = false;
};

TEST_CASE("write scheduler: a quiet loop writes in the next turn, once however often it is asked, and then rests") {
  FakeLoop loop;
  for (int i = 0; i < 3; ++i) loop.scheduler.add(7, false);
  CHECK(loop.turn() == Slots{7});
  CHECK_FALSE(loop.wants_turn);
}

TEST_CASE("write scheduler: a round is written a slice at a time, and urgent writes skip the line") {
  FakeLoop loop;
  loop.add_round(10);
  CHECK(loop.turn() == Slots{0, 1, 2, 3});
  loop.scheduler.add(9, true);
  loop.scheduler.add(9, true);
  CHECK(loop.turn() == Slots{9, 4, 5, 6, 7});
}

TEST_CASE(
    "write scheduler: news for one still in line adds no write, and for one already written joins the next round") {
  FakeLoop loop;
  loop.add_round(6);
  CHECK(loop.turn() == Slots{0, 1, 2, 3});
  loop.scheduler.add(5, false);
  loop.scheduler.add(0, false);
  CHECK(loop.turn() == Slots{4, 5});
  CHECK(loop.turn() == Slots{0});
  CHECK_FALSE(loop.wants_turn);
}

TEST_CASE("write scheduler: however long the loop's other work takes, a round waits 200 ms for it in all") {
  FakeLoop loop;
  loop.add_round(1000);
  Slots all = loop.turn();
  Duration waited{};
  for (; loop.wants_turn; waited += 50ms) {
    loop.clock += 50ms;
    for (const auto slot : loop.turn()) all.push_back(slot);
  }
  CHECK(waited == 200ms);
  Slots expected(1000);
  std::iota(expected.begin(), expected.end(), 0);
  CHECK(all == expected);
}

TEST_CASE("write scheduler: a connection that keeps asking is written once in a turn") {
  FakeLoop loop;
  loop.on_write = [&loop](auto slot) { loop.scheduler.add(slot, slot == 1); };
  loop.scheduler.add(1, true);
  loop.scheduler.add(2, false);
  CHECK(loop.turn() == Slots{1, 2});
  CHECK(loop.turn() == Slots{1, 2});
}

TEST_CASE("write scheduler: a removed slot is not written, and its next user is written once") {
  FakeLoop loop;
  loop.add_round(3);
  loop.scheduler.add(1, true);
  loop.scheduler.remove(1);
  loop.scheduler.remove(2);
  loop.scheduler.add(2, false);
  CHECK(loop.turn() == Slots{0, 2});
}

}  // namespace
}  // namespace ramen::test
