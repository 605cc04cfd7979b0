#include "gateway/api/http/routes.hpp"
#include "gateway/api/streams/device_socket.hpp"
#include "gateway/api/streams/sse_stream.hpp"
#include "gateway/api/streams/websocket_stream.hpp"
#include "protocol/fields.hpp"

namespace ramen::routes {
namespace {

/// Moves the socket to the user's loop, and starts the stream there.
template <class Option>
void hand_over(Exchange& exchange, const SessionContext& sessions, const PerLoop<StreamHost>& hosts,
               void (*start)(StreamHost&, Handoff, const SessionRequest&, Option), Option option) {
  const SessionRequest request = sessions.admit(exchange.request, exchange.admission);
  auto taken = exchange.responder.take_over();
  if (!taken) return;
  const auto handoff = std::make_shared<Handoff>(std::move(*taken));
  hosts.run_for(request.connect.key.user, [start, handoff, request, option](StreamHost& host) {
    start(host, std::move(*handoff), request, option);
  });
}

bool asks_for_compression(const Request& request) {
  return parse_switch("compress", request.parameter("compress").value_or("0"));
}

SocketOptions socket_options(const Request& request) {
  return {websocket_offer(request), asks_for_compression(request)};
}

SseOptions sse_options(const Request& request) {
  const auto heartbeat = request.parameter("heartbeat").value_or("");
  if (!heartbeat.empty() && !equal_ignoring_case(heartbeat, "event")) {
    throw invalid("heartbeat", "heartbeat is {}; it must be event, or be left out", excerpt(heartbeat));
  }
  return {heartbeat.empty() ? sse::Heartbeat::line_feed : sse::Heartbeat::event, request.is_http_1_1,
          asks_for_compression(request) && request.accepts_encoding("gzip")};
}

}  // namespace

void receive_sse(Exchange& exchange, const SessionContext& sessions, const PerLoop<StreamHost>& hosts) {
  hand_over(exchange, sessions, hosts, start_sse_stream, sse_options(exchange.request));
}

void receive_websocket(Exchange& exchange, const SessionContext& sessions, const PerLoop<StreamHost>& hosts) {
  hand_over(exchange, sessions, hosts, start_device_socket, socket_options(exchange.request));
}

void turn_away_sse(Exchange& exchange, const Error& refusal, StreamHost& host) {
  const SseOptions options = sse_options(exchange.request);
  if (auto handoff = exchange.responder.take_over())
    start_sse_stream(host, std::move(*handoff), {{}, {}, refusal}, options);
}

void turn_away_websocket(Exchange& exchange, const Error& refusal, StreamHost& host) {
  const SocketOptions options = socket_options(exchange.request);
  if (auto handoff = exchange.responder.take_over())
    start_device_socket(host, std::move(*handoff), {{}, {}, refusal}, options);
}

}  // namespace ramen::routes
