#include "gateway/config/options.hpp"
#include "gateway/routes/admission.hpp"
#include "gateway/transports/device_socket.hpp"
#include "gateway/transports/sse_stream.hpp"
#include "gateway/transports/websocket_stream.hpp"

namespace ramen::routes {
namespace {

Admission refusal_of(const Error& error) {
  return {{}, {}, {}, {}, error};
}

/// Moves the socket to the user's loop, and starts the stream there.
template <class Option>
void hand_over(Call& call, Admission admission, void (*start)(Worker&, Handoff, const Admission&, Option),
               Option option) {
  auto taken = call.responder.take_over();
  if (!taken) return;
  Worker& owner = admission.refusal ? call.worker : call.worker.gateway.worker_of(admission.request.key.user);
  call.worker.run_on(owner, [&owner, start, option, admission = std::move(admission),
                             handoff = std::make_shared<Handoff>(std::move(*taken))] {
    start(owner, std::move(*handoff), admission, option);
  });
}

SseOptions sse_options(const Request& request) {
  const auto heartbeat = request.parameter("heartbeat").value_or("");
  if (!heartbeat.empty() && !equal_ignoring_case(heartbeat, "event")) {
    throw invalid("heartbeat", "heartbeat is {}; it must be event, or be left out", excerpt(heartbeat));
  }
  return {heartbeat.empty() ? sse::Heartbeat::line_feed : sse::Heartbeat::event, request.is_http_1_1};
}

}  // namespace

void receive_sse(Call& call) {
  const SseOptions options = sse_options(call.request);
  hand_over(call, admit_device(call), start_sse_stream, options);
}

void receive_websocket(Call& call) {
  WebSocketOffer offer = websocket_offer(call.request);
  hand_over(call, admit_device(call), start_device_socket, std::move(offer));
}

void turn_away_sse(Call& call, const Error& refusal) {
  hand_over(call, refusal_of(refusal), start_sse_stream, sse_options(call.request));
}

void turn_away_websocket(Call& call, const Error& refusal) {
  hand_over(call, refusal_of(refusal), start_device_socket, websocket_offer(call.request));
}

}  // namespace ramen::routes
