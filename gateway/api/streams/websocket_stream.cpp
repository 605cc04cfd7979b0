#include "gateway/api/streams/websocket_stream.hpp"

namespace ramen {
namespace {

std::optional<DeflateTerms> deflate_terms(const Request& request) {
  // These go on referring to their earlier messages, though they have agreed not to.
  const auto agent = request.header("user-agent").value_or("");
  for (const char* version : {" Version/15.0", " Version/15.1", " Version/15.2", " Version/15.3"}) {
    if (agent.find(version) != agent.npos && agent.find(" Safari/") != agent.npos) return std::nullopt;
  }
  for (const auto& [name, value] : request.headers) {
    if (const auto terms = name == "sec-websocket-extensions" ? agree_to_deflate(value) : std::nullopt) return terms;
  }
  return std::nullopt;
}

}  // namespace

WebSocketOffer websocket_offer(const Request& request) {
  if (!request.is_http_1_1 || !request.header_has("upgrade", "websocket") ||
      !request.header_has("connection", "upgrade")) {
    throw Error(Status::invalid, "websocket_required",
                "this is a WebSocket: it needs HTTP/1.1, Upgrade: websocket and Connection: Upgrade, which a proxy "
                "must pass on");
  }
  if (request.header("sec-websocket-version") != "13") throw invalid("handshake", "Sec-WebSocket-Version must be 13");
  const auto key = request.header("sec-websocket-key").value_or("");
  if (key.size() != 24) throw invalid("handshake", "Sec-WebSocket-Key must be 16 bytes in base64");
  // The frames are the same under any name, and a browser hangs up unless one of those that it offers is chosen.
  const auto subprotocol = trimmed(split(request.header("sec-websocket-protocol").value_or(""), ',').front());
  return {std::string(key), std::string(subprotocol), deflate_terms(request)};
}

WebSocketStream::WebSocketStream(StreamHost& host, Handoff& handoff, StreamKind kind, WebSocketOffer offer,
                                 std::size_t max_message_bytes)
    : Stream(host, handoff, kind),
      most_deflated_bytes_(offer.deflate.value_or(DeflateTerms()).most_text_bytes()),
      has_extension_(offer.deflate.has_value()),
      handshake_(std::make_unique<Handshake>(
          Handshake{std::move(offer), std::move(handoff.early_input), std::move(handoff.headers)})),
      max_message_bytes_(max_message_bytes),
      input_charge_(account()->bytes, 0) {
  pause_reading();
}

void WebSocketStream::accept() {
  const auto handshake = std::move(handshake_);
  if (!handshake) return;
  reader_.emplace(host_.loop, static_cast<Owner&>(*this), handshake->offer, http_date(), max_message_bytes_);
  reader_->feed(handshake->early_input);
  read_next();
}

bool WebSocketStream::is_backed_up() const {
  return unsent_bytes() > (account()->has_room(0) ? mib : small_frame);
}

void WebSocketStream::read_next() {
  wants_message_ = is_backed_up();
  if (!wants_message_ && is_open()) reader_->read_next();
}

void WebSocketStream::on_input_needed() {
  input_charge_.resize(reader_->held_bytes());
  if (input_charge_.amount() > small_frame && !account()->has_room(0)) return end(CloseReason::overloaded);
  wants_input_ = is_backed_up();
  if (!wants_input_) resume_reading();
}

void WebSocketStream::on_data(std::string_view bytes) {
  pause_reading();
  reader_->feed(bytes);
  input_charge_.resize(reader_->held_bytes());
}

bool WebSocketStream::fill(std::string& /*out*/) {
  if (wants_message_) read_next();
  if (wants_input_) on_input_needed();
  return false;
}

void WebSocketStream::on_close(unsigned number, bool is_peers) {
  using ws::CloseCode;
  const auto code = static_cast<CloseCode>(number);
  if (!is_peers) {
    if (code == CloseCode::too_big) return refuse(code, fmt::format("the frame is over {} bytes", max_message_bytes_));
    return refuse(code, code == CloseCode::not_utf8 ? "the text frame is not UTF-8" : "the frame is malformed");
  }
  if (!is_open()) return;
  send(ws::close_frame(code, ""));
  conclude(CloseReason::closed);
}

void WebSocketStream::refuse(ws::CloseCode code, std::string_view reason) {
  if (!is_open()) return;
  send(ws::close_frame(code, reason));
  conclude(CloseReason::refused);
}

}  // namespace ramen
