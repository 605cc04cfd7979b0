#pragma once

#include <optional>
#include <string>

#include "gateway/api/streams/stream.hpp"
#include "gateway/http/request.hpp"
#include "gateway/http/responder.hpp"
#include "gateway/net/websocket_reader.hpp"
#include "protocol/ws_close.hpp"

namespace ramen {

/// Throws `Error` if the request is not a WebSocket handshake.
WebSocketOffer websocket_offer(const Request& request);

/// A stream that is a WebSocket. It reads one message at a time, and none while its answers are piling up.
class WebSocketStream : public Stream, WebSocketReader::Owner {
 protected:
  WebSocketStream(StreamHost& host, Handoff& handoff, StreamKind kind, WebSocketOffer offer,
                  std::size_t max_message_bytes);

  /// Answers the handshake, if that is still to do.
  void accept();

  void on_opened(const Hello* /*hello*/) override { accept(); }
  void on_refused(const Error& error) override {
    if (handshake_) reject(error, handshake_->headers);
  }

  /// Null if the text should go as it is. Call it only if the client can inflate.
  const Deflated* deflated(std::string_view text) {
    return text.size() <= most_deflated_bytes_ ? host_.compressor.deflate(text) : nullptr;
  }

  /// Whether permessage-deflate was agreed to.
  bool has_extension() const { return has_extension_; }

  bool was_swollen() const { return reader_->was_swollen(); }

  /// The last message has been dealt with.
  void read_next();

  void refuse(ws::CloseCode code, std::string_view reason);

  /// An override must call this one first.
  bool fill(std::string& out) override;

 private:
  /// This much is held for anyone, also while the buffers are used up.
  static constexpr std::size_t small_frame = 4 * kib;

  struct Handshake {
    WebSocketOffer offer;
    std::string early_input;
    std::string headers;
  };

  bool is_backed_up() const;
  void on_data(std::string_view bytes) override;
  void on_output(std::string_view bytes) override { send(bytes); }
  void on_input_needed() override;
  void on_close(unsigned code, bool is_peers) override;

  std::uint32_t most_deflated_bytes_;
  bool has_extension_;
  std::unique_ptr<Handshake> handshake_;
  std::optional<WebSocketReader> reader_;
  std::size_t max_message_bytes_;
  Charge input_charge_;
  bool wants_message_ = false;
  bool wants_input_ = false;
};

}  // namespace ramen
