#include "gateway/base/serial_queues.hpp"

#include <doctest/doctest.h>

#include <ostream>
#include <string>

namespace ramen::test {

TEST_CASE("serial queues: urgent tasks pass the others, and each kind keeps its order") {
  SerialQueues queues;
  std::string order;
  for (const char task : std::string("abCdE"))
    REQUIRE(queues.add("alice", [&order, task] { order += task; }, task < 'a'));
  CHECK(order == "a");
  for (int i = 0; i < 5; ++i) queues.finish("alice");
  CHECK(order == "aCEbd");
}

}  // namespace ramen::test
