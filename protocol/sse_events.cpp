#include "protocol/sse_events.hpp"

#include <fmt/format.h>

#include "protocol/answers.hpp"
#include "protocol/concatenate.hpp"
#include "protocol/json_writer.hpp"

namespace ramen::sse {

void append_delivery(std::string& out, const Delivery& delivery) {
  if (!delivery.message) {
    const auto [name, data] = event_of(delivery);
    if (delivery.seq != 0) out += fmt::format("id: {}\n", delivery.seq);
    out += fmt::format("event: {}\ndata: {}\n\n", name, json_text(data));
    return;
  }
  if (delivery.seq == 0) return concatenate(out, "data: ", delivery.message->json(), "\n\n");
  const fmt::format_int seq(delivery.seq);
  concatenate(out, "id: ", digits_of(seq), "\ndata: ", delivery.message->json(), "\n\n");
}

void append_message_opening(std::string& out, Seq seq) {
  if (seq != 0) concatenate(out, "id: ", digits_of(fmt::format_int(seq)), "\n");
  out += "data: {";
}

std::string_view heartbeat(Heartbeat kind) {
  return kind == Heartbeat::event ? "event: ping\ndata: {}\n\n" : "\n";
}

std::string opening(std::chrono::milliseconds retry, Heartbeat kind, const Hello* hello) {
  if (hello) return fmt::format("retry: {}\nevent: hello\ndata: {}\n\n", retry.count(), hello->encode({}));
  return fmt::format("retry: {}\n{}", retry.count(), heartbeat(kind));
}

std::string bye(const Bye& bye, Heartbeat kind) {
  const std::chrono::milliseconds retry = bye.reconnect ? bye.retry : std::chrono::days(1);
  return fmt::format("retry: {}\n{}event: bye\ndata: {}\n\n", retry.count(), kind == Heartbeat::event ? "" : "\n",
                     bye.encode({}));
}

}  // namespace ramen::sse
