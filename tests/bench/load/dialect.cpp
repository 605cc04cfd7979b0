#include "tests/bench/load/dialect.hpp"

#include <fmt/compile.h>

#include <iterator>
#include <string_view>

#include "tests/bench/load/payload.hpp"

namespace ramen::load {
namespace {

constexpr std::string_view sse_headers = "Accept: text/event-stream\r\n";
constexpr std::string_view websocket_headers =
    "Connection: Upgrade\r\nUpgrade: websocket\r\n"
    "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: cmFtZW4tbG9hZC1ub25jZQ==\r\n";

std::string get(std::string_view target, std::string_view headers = "") {
  return fmt::format("GET {} HTTP/1.1\r\nHost: 127.0.0.1\r\n{}\r\n", target, headers);
}

std::string request(std::string_view method, std::string_view target, std::string_view body) {
  return fmt::format("{} {} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {}\r\n\r\n{}", method, target, body.size(),
                     body);
}

std::string post(std::string_view target, std::string_view body) {
  return request("POST", target, body);
}

}  // namespace

std::string subscribe_request(Dialect dialect, Transport transport, std::uint32_t user, bool to_topic,
                              std::uint64_t seq, bool compress) {
  const bool sse = transport == Transport::sse;
  std::string headers(sse ? sse_headers : websocket_headers);
  if (compress)
    headers +=
        sse ? "Accept-Encoding: gzip\r\n" : "Sec-WebSocket-Extensions: permessage-deflate; client_max_window_bits\r\n";
  if (dialect == Dialect::channels) return get(to_topic ? "/sub/news" : fmt::format("/sub/u{}", user), headers);
  const std::string_view topic = to_topic ? "&topic=news" : "";
  return get(fmt::format("/ramen/{}?user=u{}&seq={}{}{}", sse ? "receive" : "ws", user, seq, topic,
                         compress && sse ? "&compress=1" : ""),
             headers);
}

std::string topic_publish_request(Dialect dialect, std::uint32_t serial) {
  if (dialect == Dialect::channels) return post("/pub/news", payload::encode(serial));
  return post("/ramen/publish", fmt::format(R"({{"topic":"news","data":{}}})", payload::encode(serial)));
}

std::string user_publish_request(Dialect dialect, std::span<const UserMessage> messages) {
  if (dialect == Dialect::channels) {
    return post(fmt::format("/pub/u{}", messages.front().user), payload::encode(messages.front().serial));
  }
  std::string objects;
  for (const auto& [user, serial] : messages) {
    if (!objects.empty()) objects += ',';
    fmt::format_to(std::back_inserter(objects), FMT_COMPILE(R"({{"user":"u{}","data":{}}})"), user,
                   payload::encode(serial));
  }
  return post("/ramen/publish", messages.size() == 1 ? objects : '[' + objects + ']');
}

std::string ack_request(std::uint32_t user, std::uint64_t seq) {
  return get(fmt::format("/ramen/ack?user=u{}&seq={}", user, seq));
}

std::string change_request(std::uint32_t user, bool add) {
  return request(add ? "PUT" : "DELETE", fmt::format("/ramen/subscriptions?user=u{0}&topic=trip/{0}", user), "");
}

}  // namespace ramen::load
