#include "gateway/transports/device_socket.hpp"

#include "gateway/base/random.hpp"
#include "gateway/transports/websocket_stream.hpp"

namespace ramen {
namespace {

class DeviceSocket final : public WebSocketStream, Receiver {
 public:
  DeviceSocket(Worker& worker, Handoff& handoff, const Admission& admission, WebSocketOffer offer)
      : WebSocketStream(worker, handoff, Transport::websocket, std::move(offer),
                        max_command_bytes(worker.settings.limits)),
        commands_(admission) {}

  void start(const Admission& admission) {
    await_start(admission.principal);
    session_.open(worker_, admission, *this, [this](const Result<Nothing>& opened) {
      if (opened) return accept();
      opened.error().is_retryable() ? end(close_reason_of(opened.error())) : reject(opened.error());
    });
  }

 private:
  bool fill(std::string& out) override {
    WebSocketStream::fill(out);
    const bool more = may_fill() && session_.take(worker_, [&out](const Delivery& delivery) {
      ws::append_delivery(out, delivery);
      return out.size() < chunk_bytes;
    });
    if (!out.empty()) mark_written();
    return more;
  }

  void on_message(std::string_view text) override {
    if (!is_open()) return;
    try {
      commands_.check_rate(worker_);
      commands_.execute(worker_, ws::parse_command(text, worker_.settings.limits),
                        lifetime_.guard([this](const auto& result) { answer(result); }));
    } catch (const Error& error) {
      answer(error);
    }
  }

  void answer(const Result<std::optional<TopicSet>>& result) {
    if (!result || *result) {
      send(result ? ws::topics(**result) : ws::error(result.error()));
      mark_written();
    }
    read_next();
  }

  void send_heartbeat() override { send(ws::heartbeat()); }

  void send_goodbye(CloseReason reason) override {
    accept();
    send(ws::bye({reason, random_number()}) + ws::close_frame(ws::close_code_of(reason), name_of(reason)));
  }

  void on_ended(CloseReason reason) override {
    commands_.close();
    session_.close(worker_, reason);
  }

  void on_ready(bool urgent) override { wake(urgent); }
  void on_full() override { buffer_ahead(); }
  void on_detached(CloseReason reason) override { end(reason); }

  Session session_;
  Commands commands_;
};

}  // namespace

void start_device_socket(Worker& worker, Handoff handoff, const Admission& admission, WebSocketOffer offer) {
  worker.connections.make<DeviceSocket>(worker, handoff, admission, std::move(offer)).start(admission);
}

}  // namespace ramen
