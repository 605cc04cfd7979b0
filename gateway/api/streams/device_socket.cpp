#include "gateway/api/streams/device_socket.hpp"

#include "gateway/api/streams/websocket_stream.hpp"
#include "gateway/base/random.hpp"
#include "gateway/node/device_session.hpp"
#include "protocol/message_json.hpp"
#include "protocol/ws_frames.hpp"

namespace ramen {
namespace {

class DeviceSocket final : public WebSocketStream {
 public:
  DeviceSocket(StreamHost& host, Handoff& handoff, SocketOptions options)
      : WebSocketStream(host, handoff, StreamKind::websocket, std::move(options.offer), max_command_bytes(host.limits)),
        can_inflate_(has_extension() || options.takes_binary),
        session_(host.sessions, *this) {}

  void open(const SessionRequest& request) { session_.open(request, DeviceSession::Direction::two_way); }

 private:
  Session& session() override { return session_; }

  void on_opened(const Hello* hello) override {
    accept();
    if (hello) send(ws::hello(*hello));
  }

  bool fill(std::string& out) override {
    WebSocketStream::fill(out);
    std::size_t saved_bytes = 0;
    return session_.take([&](const Delivery& delivery) {
      if (const Deflated* rest =
              can_inflate_ && delivery.message ? deflated(shared_part(*delivery.message)) : nullptr) {
        ws::append_deflated(out, delivery, *rest, has_extension() ? ws::Mark::extension : ws::Mark::binary);
        saved_bytes += rest->text_size - rest->blocks.size();
      } else {
        ws::append_delivery(out, delivery);
      }
      return out.size() + saved_bytes < chunk_bytes;
    });
  }

  void on_message(std::string_view text) override {
    if (!is_open()) return;
    session_.execute([&] { return ws::parse_command(text, host_.limits, &ref_); });
  }

  void on_answer(const Result<CommandAnswer>& answer) override {
    const std::string ref = std::exchange(ref_, {});
    const std::string frame = answer ? ws::answer(*answer, ref) : ws::error(answer.error(), ref);
    if (!frame.empty()) send(frame);
    // A frame is read before it is refused, and such ones would cost their client next to nothing.
    if (!answer && answer.error().status == Status::too_many && was_swollen()) return end(CloseReason::overloaded);
    read_next();
  }

  std::string heartbeat() override { return ws::heartbeat(); }

  void send_goodbye(CloseReason reason) override {
    accept();
    send(ws::bye({reason, random_number()}) + ws::close_frame(ws::close_code_of(reason), name_of(reason)));
  }

  void on_ended(CloseReason reason) override { session_.close(reason); }

  bool can_inflate_;
  DeviceSession session_;
  std::string ref_;  ///< Of the command under way.
};

}  // namespace

void start_device_socket(StreamHost& host, Handoff handoff, const SessionRequest& request, SocketOptions options) {
  host.connections.make<DeviceSocket>(host, handoff, std::move(options)).open(request);
}

}  // namespace ramen
