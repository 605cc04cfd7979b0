#include "gateway/transports/sse_stream.hpp"

#include "gateway/base/random.hpp"
#include "gateway/transports/stream.hpp"

namespace ramen {
namespace {

class SseStream final : public Stream, Receiver {
 public:
  SseStream(Worker& worker, Handoff& handoff, SseOptions options)
      : Stream(worker, handoff, Transport::sse), headers_(std::move(handoff.headers)), options_(options) {}

  void start(const Admission& admission) {
    await_start(admission.principal);
    session_.open(worker_, admission, *this, [this](const Result<Nothing>& opened) {
      if (!opened && opened.error().is_retryable()) return end(close_reason_of(opened.error()));
      if (!opened) return reject(opened.error(), headers_);
      send_head();
      mark_started();
    });
  }

 private:
  void send_head() {
    send(
        fmt::format("HTTP/1.1 200 OK\r\nDate: {}\r\nContent-Type: text/event-stream; charset=utf-8\r\n"
                    "Cache-Control: no-store, no-transform\r\nX-Accel-Buffering: no\r\nConnection: close\r\n{}{}\r\n",
                    http_date(), options_.is_chunked ? "Transfer-Encoding: chunked\r\n" : "", headers_));
    std::string().swap(headers_);
    send_events(sse::opening(std::chrono::milliseconds(1000 + random_number() % 2000), options_.heartbeat));
  }

  void send_events(std::string events) {
    if (options_.is_chunked) make_chunk(events);
    send(events);
  }

  bool fill(std::string& out) override {
    const bool more = may_fill() && session_.take(worker_, [&out](const Delivery& delivery) {
      sse::append_delivery(out, delivery);
      return out.size() < chunk_bytes;
    });
    if (out.empty()) return more;
    if (options_.is_chunked) make_chunk(out);
    mark_written();
    return more;
  }

  void send_heartbeat() override { send_events(std::string(sse::heartbeat(options_.heartbeat))); }

  void send_goodbye(CloseReason reason) override {
    if (!has_started()) send_head();
    send_events(sse::bye({reason, random_number()}, options_.heartbeat));
    if (options_.is_chunked) send(last_chunk);
  }

  /// A client that closes its side right after its request may still be listening, and only a write can tell. One that
  /// does so later has left.
  void on_input_end() override {
    if (has_started() && instant_now() > requested_at_ + std::chrono::seconds(1)) return close(CloseReason::closed);
    close_on_reset();
    if (has_started()) send_heartbeat();
  }

  void on_data(std::string_view) override {}
  void on_ended(CloseReason reason) override { session_.close(worker_, reason); }
  void on_ready(bool urgent) override { wake(urgent); }
  void on_full() override { buffer_ahead(); }
  void on_detached(CloseReason reason) override { end(reason); }

  Session session_;
  std::string headers_;
  Instant requested_at_ = instant_now();
  SseOptions options_;
};

}  // namespace

void start_sse_stream(Worker& worker, Handoff handoff, const Admission& admission, SseOptions options) {
  worker.connections.make<SseStream>(worker, handoff, options).start(admission);
}

}  // namespace ramen
