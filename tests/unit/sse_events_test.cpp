#include "protocol/sse_events.hpp"

#include <doctest/doctest.h>

#include <ostream>

namespace ramen::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("sse: a message has no event line, and a gap is numbered like one") {
  const Message message({R"({"id":"x","data":1})"});
  std::string out = sse::opening(1500ms, sse::Heartbeat::line_feed);
  sse::append_delivery(out, {max_seq, &message});
  sse::append_delivery(out, {4, nullptr, Gap::overflow});
  CHECK(out ==
        "retry: 1500\n\n"
        "id: 9007199254740991\ndata: {\"id\":\"x\",\"data\":1}\n\n"
        "id: 4\nevent: gap\ndata: {\"reason\":\"overflow\"}\n\n");
}

TEST_CASE("sse: a withdrawal is numbered, and new topics leave the cursor alone") {
  const MessageId id{1, 2};
  DeviceProfile profile;
  std::string out;
  sse::append_delivery(out, {.seq = 4, .withdrawn = &id});
  sse::append_delivery(out, {.new_topics = &profile});
  CHECK(out == "id: 4\nevent: withdrawn\ndata: {\"message_id\":\"" + id.text() +
                   "\"}\n\nevent: topics\ndata: {\"topics\":[]}\n\n");
}

TEST_CASE("sse: a bye that says to stay away comes after a long retry") {
  const auto bye = [](CloseReason reason) { return sse::bye({reason, 700}, sse::Heartbeat::line_feed); };
  for (const CloseReason reason : {CloseReason::replaced, CloseReason::revoked}) {
    CHECK(bye(reason) == "retry: 86400000\n\nevent: bye\ndata: {\"reason\":\"" + std::string(name_of(reason)) +
                             "\",\"reconnect\":false}\n\n");
  }
  for (const CloseReason reason :
       {CloseReason::shutdown, CloseReason::overloaded, CloseReason::slow, CloseReason::token_expired}) {
    CHECK(bye(reason) == "retry: 1700\n\nevent: bye\ndata: {\"reason\":\"" + std::string(name_of(reason)) +
                             "\",\"reconnect\":true,\"retry_ms\":1700}\n\n");
  }
}

}  // namespace
}  // namespace ramen::test
