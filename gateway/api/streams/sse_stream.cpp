#include "gateway/api/streams/sse_stream.hpp"

#include "gateway/base/random.hpp"
#include "gateway/node/device_session.hpp"

namespace ramen {
namespace {

class SseStream final : public Stream {
 public:
  SseStream(StreamHost& host, Handoff& handoff, SseOptions options)
      : Stream(host, handoff, StreamKind::sse),
        options_(options),
        session_(host.sessions, *this),
        headers_(std::move(handoff.headers)) {}

  void open(const SessionRequest& request) { session_.open(request, DeviceSession::Direction::one_way); }

 private:
  Session& session() override { return session_; }

  void on_opened(const Hello* hello) override {
    send(
        fmt::format("HTTP/1.1 200 OK\r\nDate: {}\r\nContent-Type: text/event-stream; charset=utf-8\r\n"
                    "Cache-Control: no-store, no-transform\r\nX-Accel-Buffering: no\r\nConnection: close\r\n{}{}\r\n",
                    http_date(), options_.is_chunked ? "Transfer-Encoding: chunked\r\n" : "", headers_));
    std::string().swap(headers_);
    send(framed(sse::opening(std::chrono::milliseconds(1000 + random_number() % 2000), options_.heartbeat, hello)));
  }

  void on_refused(const Error& error) override { reject(error, headers_); }

  std::string framed(std::string events) const {
    if (options_.is_chunked) make_chunk(events);
    return events;
  }

  bool fill(std::string& out) override {
    const bool more = session_.take([&out](const Delivery& delivery) {
      sse::append_delivery(out, delivery);
      return out.size() < chunk_bytes;
    });
    if (!out.empty() && options_.is_chunked) make_chunk(out);
    return more;
  }

  std::string heartbeat() const override { return framed(std::string(sse::heartbeat(options_.heartbeat))); }

  void send_goodbye(CloseReason reason) override {
    if (!session_.has_started()) on_opened(nullptr);
    send(framed(sse::bye({reason, random_number()}, options_.heartbeat)));
    if (options_.is_chunked) send(last_chunk);
  }

  /// A client that closes its side right after its request may still be listening, and only a write can tell. One that
  /// does so later has left.
  void on_input_end() override {
    if (session_.has_started() && instant_now() > requested_at_ + std::chrono::seconds(1))
      return close(CloseReason::closed);
    close_on_reset();
    if (session_.has_started()) send(heartbeat());
  }

  void on_data(std::string_view) override {}
  void on_ended(CloseReason reason) override { session_.close(reason); }

  SseOptions options_;
  DeviceSession session_;
  std::string headers_;
  Instant requested_at_ = instant_now();
};

}  // namespace

void start_sse_stream(StreamHost& host, Handoff handoff, const SessionRequest& request, SseOptions options) {
  host.connections.make<SseStream>(host, handoff, options).open(request);
}

}  // namespace ramen
