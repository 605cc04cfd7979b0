#include "tests/bench/load/sse_subscriber.hpp"

#include "tests/bench/load/dialect.hpp"
#include "tests/bench/load/failure.hpp"

namespace ramen::load {

SseSubscriber::SseSubscriber(Audience& audience, std::uint32_t user, HttpPool& acks, bool is_gzipped)
    : Subscriber(audience, user, 200), acks_(acks), is_gzipped_(is_gzipped) {}

std::size_t SseSubscriber::consume_stream(std::string_view input) {
  // With only small messages, each chunk is gzip's header or one stored block, and so is read without inflating.
  constexpr std::size_t block_header_bytes = 5;
  if (is_gzipped_ && input.starts_with("\x1F\x8B")) return input.size();
  if (is_gzipped_ && !input.empty() && input[0] != 0)
    fail("subscriber {} got a chunk that is not a stored block", user());
  std::size_t at = is_gzipped_ && !input.empty() ? block_header_bytes : 0;
  while (true) {
    while (at < input.size() && input[at] == '\n') ++at;
    const std::size_t end = input.find('\n', at);
    if (end == std::string_view::npos) return at;
    const std::string_view line = input.substr(at, end - at);
    at = end + 1;

    if (line.starts_with("data:")) {
      receive(line);
    } else if (line.starts_with("id:")) {
      note_seq("id:", line);
    } else if (line.starts_with("event:")) {
      fail("subscriber {} got this in place of a message: {}", user(), input.substr(end - line.size(), 200));
    }
  }
}

void SseSubscriber::acknowledge() {
  acks_.submit(ack_request(user(), seq()));
}

}  // namespace ramen::load
