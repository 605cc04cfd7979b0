#include "gateway/api/streams/sse_stream.hpp"

#include "gateway/base/random.hpp"
#include "gateway/node/device_session.hpp"
#include "protocol/message_json.hpp"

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
                    "Cache-Control: no-store, no-transform\r\nX-Accel-Buffering: no\r\nConnection: close\r\n{}{}{}\r\n",
                    http_date(), options_.is_chunked ? "Transfer-Encoding: chunked\r\n" : "",
                    options_.is_gzipped ? "Content-Encoding: gzip\r\n" : "", headers_));
    std::string().swap(headers_);
    const std::chrono::milliseconds retry(1000 + random_number() % 2000);
    if (options_.is_gzipped) send(chunk(std::string(GzipBody::header)));
    send(framed(sse::opening(retry, options_.heartbeat, hello)));
  }

  void on_refused(const Error& error) override { reject(error, headers_); }

  std::string chunk(std::string bytes) const {
    if (options_.is_chunked) make_chunk(bytes);
    return bytes;
  }

  /// The result must be sent, since the body's checksum now covers it.
  std::string framed(std::string events) {
    if (options_.is_gzipped) gzip_.store(events, 0);
    return chunk(std::move(events));
  }

  bool fill(std::string& out) override {
    std::size_t plain_start = 0;
    std::size_t saved_bytes = 0;
    const bool more = session_.take([&](const Delivery& delivery) {
      if (const Deflated* rest = options_.is_gzipped ? deflated(delivery) : nullptr) {
        sse::append_message_opening(out, delivery.seq);
        gzip_.store(out, plain_start);
        gzip_.append(out, *rest);
        plain_start = out.size();
        out += sse::event_end;
        saved_bytes += rest->text_size - rest->blocks.size();
      } else {
        sse::append_delivery(out, delivery);
      }
      return out.size() + saved_bytes < chunk_bytes;
    });
    if (out.empty()) return more;
    if (options_.is_gzipped) gzip_.store(out, plain_start);
    if (options_.is_chunked) make_chunk(out);
    return more;
  }

  const Deflated* deflated(const Delivery& delivery) {
    return delivery.message ? host_.compressor.deflate(shared_part(*delivery.message)) : nullptr;
  }

  std::string heartbeat() override { return framed(std::string(sse::heartbeat(options_.heartbeat))); }

  void send_goodbye(CloseReason reason) override {
    if (!session_.has_started()) on_opened(nullptr);
    send(framed(sse::bye({reason, random_number()}, options_.heartbeat)));
    if (options_.is_gzipped) send(chunk(gzip_.ending()));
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
  GzipBody gzip_;
  DeviceSession session_;
  std::string headers_;
  Instant requested_at_ = instant_now();
};

}  // namespace

void start_sse_stream(StreamHost& host, Handoff handoff, const SessionRequest& request, SseOptions options) {
  host.connections.make<SseStream>(host, handoff, options).open(request);
}

}  // namespace ramen
