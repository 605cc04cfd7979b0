#include "tests/bench/load/subscriber.hpp"

#include "tests/bench/load/failure.hpp"
#include "tests/bench/load/http_response.hpp"
#include "tests/bench/load/number.hpp"
#include "tests/bench/load/payload.hpp"

namespace ramen::load {

Subscriber::Subscriber(Audience& audience, std::uint32_t user, int accepted_status)
    : Connection(audience.poller), audience_(audience), user_(user), accepted_status_(accepted_status) {}

void Subscriber::note_seq(std::string_view label, std::string_view text) {
  if (ack_due() || audience_.reconnects) seq_ = number_after(label, text);
}

void Subscriber::receive(std::string_view message) {
  const auto serial = payload::find_serial(message);
  if (!serial) fail("subscriber {} got this in place of a message: {}", user_, message);
  audience_.ledger.record_delivery(user_, *serial);
  if (audience_.latencies) audience_.latencies->record_delivery(*serial);
  if (ack_due()) acknowledge();
  ++received_;
}

std::size_t Subscriber::consume(std::string_view input) {
  if (connected_) return consume_body(input);

  const auto response = parse_response(input);
  if (!response) return 0;
  if (response->status != accepted_status_) {
    fail("subscriber {} was answered {}: {}", user_, response->status, response->body);
  }
  connected_ = true;
  chunked_ = response->chunked;
  ++audience_.connected;
  return response->bytes + consume_body(input.substr(response->bytes));
}

std::size_t Subscriber::consume_body(std::string_view input) {
  if (!chunked_) return consume_stream(input);

  std::string_view rest = input;
  while (const auto chunk = take_chunk(rest)) {
    if (consume_stream(*chunk) < chunk->size()) fail("subscriber {} got a chunk that ends within a line", user_);
  }
  return input.size() - rest.size();
}

}  // namespace ramen::load
