#include "gateway/net/websocket_reader.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/beast/core/bind_handler.hpp>
#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/stream.hpp>

#include "core/text.hpp"
#include "protocol/deflate.hpp"

namespace ramen {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using beast::error_code;
using Owner = WebSocketReader::Owner;

/// The stream beneath Beast: it reads what was fed, and writes to the owner.
class Pipe {
 public:
  using executor_type = asio::io_context::executor_type;

  Pipe(Loop& loop, Owner& first_owner) : owner(&first_owner), executor_(loop.context().get_executor()) {}

  executor_type get_executor() const { return executor_; }

  template <class Buffers, class Handler>
  void async_read_some(const Buffers& buffers, Handler&& handler) {
    if (!owner) return;
    pending_ = std::make_unique<ReadWith<std::decay_t<Handler>>>(std::forward<Handler>(handler));
    pending_->buffer = beast::buffers_front(buffers);
    if (input_.size() == 0) owner->on_input_needed();
    serve_read();
  }

  template <class Buffers, class Handler>
  void async_write_some(const Buffers& buffers, Handler&& handler) {
    asio::post(executor_, beast::bind_front_handler(std::forward<Handler>(handler), error_code(), write_some(buffers)));
  }

  template <class Buffers>
  std::size_t write_some(const Buffers& buffers) {
    const std::string bytes = beast::buffers_to_string(buffers);
    if (!owner) return bytes.size();
    const auto byte = [&](std::size_t i) { return i < bytes.size() ? static_cast<unsigned char>(bytes[i]) : 0U; };
    if (byte(0) == 0x88) {
      owner->on_close(byte(2) * 256 + byte(3), peer_closed);
    } else {
      owner->on_output(bytes);
    }
    return bytes.size();
  }

  template <class Buffers>
  std::size_t write_some(const Buffers& buffers, error_code& error) {
    error = {};
    return write_some(buffers);
  }

  // Beast's synchronous handshake asks for these, and does not call them.
  template <class Buffers>
  std::size_t read_some(const Buffers&);
  template <class Buffers>
  std::size_t read_some(const Buffers&, error_code&);

  void feed(std::string_view bytes, std::optional<DeflateMarks>& marks) {
    const asio::mutable_buffer room = input_.prepare(bytes.size());
    input_.commit(asio::buffer_copy(room, asio::buffer(bytes)));
    if (marks) marks->remove_from({static_cast<char*>(room.data()), room.size()});
    serve_read();
  }

  std::size_t held_bytes() const { return input_.capacity(); }

  /// The waiting read holds the stream, which holds this.
  void abandon() {
    owner = nullptr;
    pending_.reset();
  }

  Owner* owner;
  bool peer_closed = false;

 private:
  struct Read {
    virtual ~Read() = default;
    virtual void complete(const executor_type& executor, std::size_t size) = 0;
    asio::mutable_buffer buffer;
  };

  template <class Handler>
  struct ReadWith final : Read {
    explicit ReadWith(Handler waiting) : handler(std::move(waiting)) {}
    void complete(const executor_type& executor, std::size_t size) override {
      asio::post(executor, beast::bind_front_handler(std::move(handler), error_code(), size));
    }
    Handler handler;
  };

  void serve_read() {
    if (!pending_ || input_.size() == 0) return;
    const auto read = std::move(pending_);
    const std::size_t size = asio::buffer_copy(read->buffer, input_.data());
    input_.consume(size);
    if (input_.size() == 0) input_.shrink_to_fit();
    read->complete(executor_, size);
  }

  executor_type executor_;
  beast::flat_buffer input_;
  std::unique_ptr<Read> pending_;
};

// The owner closes the socket.
void beast_close_socket(Pipe&) {}

template <class Handler>
void async_teardown(beast::role_type, Pipe& pipe, Handler&& handler) {
  asio::post(pipe.get_executor(), beast::bind_front_handler(std::forward<Handler>(handler), error_code()));
}

}  // namespace

struct WebSocketReader::State {
  State(Loop& loop, Owner& owner) : stream(loop, owner) {}

  beast::websocket::stream<Pipe, false> stream;
  beast::flat_buffer message;
  std::size_t max_message_bytes = 0;
  bool was_swollen = false;
  std::optional<DeflateMarks> marks;  ///< If permessage-deflate was agreed to.
};

WebSocketReader::WebSocketReader(Loop& loop, Owner& owner, const WebSocketOffer& offer, std::string_view date,
                                 std::size_t max_message_bytes)
    : state_(std::make_shared<State>(loop, owner)), owner_(owner) {
  using beast::http::field;
  beast::http::request<beast::http::empty_body> request(beast::http::verb::get, "/", 11);
  request.set(field::host, "gateway");
  request.set(field::connection, "upgrade");
  request.set(field::upgrade, "websocket");
  request.set(field::sec_websocket_version, "13");
  request.set(field::sec_websocket_key, offer.key);
  state_->stream.set_option(
      beast::websocket::stream_base::decorator([&offer, date](beast::websocket::response_type& response) {
        response.set(field::server, "ramen-gateway");
        response.set(field::date, date);
        if (!offer.subprotocol.empty()) response.set(field::sec_websocket_protocol, offer.subprotocol);
        if (offer.deflate) response.set(field::sec_websocket_extensions, offer.deflate->answer());
      }));
  state_->stream.control_callback([&pipe = state_->stream.next_layer()](auto kind, auto /*payload*/) {
    if (kind == beast::websocket::frame_type::close) pipe.peer_closed = true;
  });
  if (offer.deflate) state_->marks.emplace();
  state_->max_message_bytes = max_message_bytes;
  // Deflating makes some messages a little longer.
  state_->stream.read_message_max(max_message_bytes + (offer.deflate ? 64 + max_message_bytes / 64 : 0));
  state_->stream.accept(request);
}

WebSocketReader::~WebSocketReader() {
  state_->stream.next_layer().abandon();
}

void WebSocketReader::feed(std::string_view bytes) {
  state_->stream.next_layer().feed(bytes, state_->marks);
}

bool WebSocketReader::was_swollen() const {
  return state_->was_swollen;
}

std::size_t WebSocketReader::held_bytes() const {
  return state_->stream.next_layer().held_bytes() + state_->message.capacity();
}

void WebSocketReader::give(std::string_view payload) {
  using beast::websocket::close_code;
  const auto kind = state_->marks ? state_->marks->take() : DeflateMarks::Kind::plain;
  const std::size_t sent_bytes = payload.size();
  std::optional<std::string> text;
  if (kind != DeflateMarks::Kind::plain) {
    text = inflated(payload, state_->max_message_bytes);
    if (!text) return owner_.on_close(close_code::protocol_error, false);
    payload = *text;
  }
  if (payload.size() > state_->max_message_bytes) return owner_.on_close(close_code::too_big, false);
  if (kind == DeflateMarks::Kind::deflated_text && !is_utf8(payload))
    return owner_.on_close(close_code::bad_payload, false);
  state_->was_swollen = payload.size() > 16 * sent_bytes;
  owner_.on_message(payload);
}

void WebSocketReader::read_next() {
  // A small first read, so that an idle socket holds almost no message buffer.
  const std::size_t limit = state_->message.size() == 0 ? 64 : 0;
  auto on_read = [this, state = state_](error_code error, std::size_t) {
    if (error) return owner_.on_close(beast::websocket::close_code::protocol_error, false);
    if (!state->stream.is_message_done()) return read_next();
    const beast::flat_buffer message = std::move(state->message);
    give({static_cast<const char*>(message.data().data()), message.size()});
  };
  state_->stream.async_read_some(state_->message, limit, lifetime_.guard(std::move(on_read)));
}

}  // namespace ramen
