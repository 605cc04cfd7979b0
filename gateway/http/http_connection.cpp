#include "gateway/http/http_connection.hpp"

#include "gateway/base/log.hpp"
#include "gateway/http/http_server.hpp"

namespace ramen {

using Stage = RequestParser::Stage;

void HttpServer::serve(Socket socket) {
  connections_.make<HttpConnection>(*this, std::move(socket)).start();
}

HttpConnection::HttpConnection(HttpServer& server, Socket socket)
    : Connection(server.connections_, std::move(socket), server.strangers_),
      server_(server),
      stats_(server.stats_),
      input_charge_(account()->bytes, 0) {
  ++stats_.connections;
}

HttpConnection::~HttpConnection() {
  --stats_.connections;
}

void HttpConnection::start() {
  set_due(instant_now() + server_.options_.request_timeout);
}

void HttpConnection::on_data(std::string_view bytes) {
  if (input_.empty()) {
    input_ = bytes.substr(parse(bytes));
  } else {
    input_ += bytes;
    input_.erase(0, parse(input_));
    if (input_.empty()) input_.shrink_to_fit();
  }
  charge_input();
  if (parser_ && parser_->stage() == Stage::done) dispatch();
  if (phase_ >= Phase::handling && !input_.empty() && is_open()) pause_reading();
}

std::size_t HttpConnection::parse(std::string_view bytes) {
  std::size_t used = 0;
  if (phase_ == Phase::idle) {
    // Some clients send a line end after a body.
    used = std::min(bytes.find_first_not_of("\r\n"), bytes.size());
    if (used == bytes.size()) return used;
    phase_ = Phase::reading;
    parser_.emplace(server_.options_.header_bytes);
    head_only_ = only_reads_ = is_backends_ = false;
    common_headers_.clear();
    request_start_ = instant_now();
    set_due(request_start_ + server_.options_.request_timeout);
  }
  if (phase_ != Phase::reading) return used;

  try {
    if (parser_->stage() == Stage::head) {
      used += parser_->feed(bytes.substr(used));
      if (parser_->stage() == Stage::body || parser_->stage() == Stage::done) check_head();
    }
    if (parser_->stage() == Stage::body && used < bytes.size()) {
      used += parser_->feed(bytes.substr(used));
      check_body(parser_->request().body.size());
    }
    if (parser_->stage() == Stage::head_too_large) {
      throw Error(Status::headers_too_large, "headers_too_large",
                  "the request line and headers are over {} bytes (--max-header-bytes)", server_.options_.header_bytes);
    }
    if (parser_->stage() == Stage::malformed) {
      throw invalid("request", "the request is not HTTP/1 with lines that end in CRLF: {}", parser_->problem());
    }
  } catch (const Error& error) {
    refuse(error);
  }
  return used;
}

void HttpConnection::check_head() {
  Request& request = parser_->request();
  request.peer = peer();
  keep_alive_ = parser_->keep_alive();
  is_http_1_1_ = request.is_http_1_1;
  head_only_ = request.method == "HEAD";
  only_reads_ = request.method == "GET";
  common_headers_ = server_.handler_.common_headers(request);
  request.split_target();
  if (parser_->stage() == Stage::done) return;

  const auto length = parser_->content_length();
  const bool expects = is_http_1_1_ && request.header_has("expect", "100-continue");
  is_public_ = (expects || !length || *length > small_body) && server_.handler_.screen(request, responder());
  check_body(length.value_or(0));
  if (expects) send("HTTP/1.1 100 Continue\r\n\r\n");
}

void HttpConnection::check_body(std::uint64_t bytes) {
  if (bytes > server_.options_.body_bytes) {
    throw Error(Status::too_large, "body_too_large", "the request body is over {} bytes (--max-body-bytes)",
                server_.options_.body_bytes);
  }
  if (bytes <= small_body) return;
  if (is_public_) throw Error(Status::too_large, "body_too_large", "this request takes no body");
  if (bytes > account()->share()) {
    throw Error(Status::too_large, "body_too_large",
                "the request body is over {} bytes, which is this caller's part of --max-buffered-bytes",
                account()->share());
  }
  if (bytes > std::max(input_charge_.amount(), free_input_bytes)) account()->check_room(bytes - input_charge_.amount());
}

/// A request that is whole is served whatever it takes, since that frees it.
void HttpConnection::charge_input() {
  if (parser_) request_bytes_ = parser_->request().footprint();
  resize_input_charge();
  if (input_charge_.amount() == 0) return;
  const auto refusal = account()->refusal_of(0);
  if (!refusal) return;
  if (phase_ == Phase::reading && parser_->stage() != Stage::done) refuse(*refusal);
  // A client that sent requests ahead sends them again when the connection closes.
  if (!input_.empty()) keep_alive_ = false;
  std::string().swap(input_);
  resize_input_charge();
}

void HttpConnection::resize_input_charge() {
  const std::size_t bytes = request_bytes_ + input_.size();
  input_charge_.resize(bytes > free_input_bytes ? bytes : 0);
}

/// A client with no credential may send only a small body, so it gets a second to finish its request.
void HttpConnection::shed_if_stalled(Instant now) {
  Connection::shed_if_stalled(now);
  if (!is_seated() && input_charge_.amount() > 0 && now - request_start_ > std::chrono::seconds(1))
    close(CloseReason::slow);
}

void HttpConnection::dispatch() {
  Request request = std::move(parser_->request());
  parser_.reset();
  phase_ = Phase::handling;
  set_due(Instant::max());
  server_.handler_.serve(std::move(request), responder());
}

Responder HttpConnection::responder() {
  return {*this, lifetime_.handle()};
}

/// The rest of the request is unread, so nothing can follow it.
void HttpConnection::refuse(const Error& error) {
  parser_.reset();
  keep_alive_ = false;
  answer(Response::of(error));
}

void HttpConnection::answer(const Response& response) {
  // A large answer may be refused for want of memory, except to an operator, who must see an overloaded gateway.
  if (only_reads_ && response.status == 200 && response.body.size() > free_output_bytes && !response.rest &&
      !is_backends_) {
    if (const auto refusal = account()->refusal_of(response.body.size())) return answer(Response::of(*refusal));
  }
  ++stats_.responses[response.status];
  if (response.status >= 400) log::debug("answered {}: {}", response.status, response.body);
  phase_ = Phase::answering;
  set_due(Instant::max());
  request_bytes_ = 0;
  resize_input_charge();
  keep_alive_ = keep_alive_ && !server_.handler_.is_draining() && (is_http_1_1_ || !response.rest);
  const bool is_chunked = response.rest && is_http_1_1_;
  if (is_chunked) common_headers_ += "Transfer-Encoding: chunked\r\n";
  if (!keep_alive_ || !is_http_1_1_)
    common_headers_ += keep_alive_ ? "Connection: keep-alive\r\n" : "Connection: close\r\n";
  std::string bytes = response.head(common_headers_);
  if (head_only_) return send(bytes);
  rest_ = response.rest;
  lasting_body_ = response.lasting_body;
  std::string body = response.body;
  if (is_chunked) make_chunk(body);
  send(bytes += body);
}

/// In pieces so small that a peer who does not read is charged nothing.
bool HttpConnection::fill(std::string& out) {
  out += lasting_body_.substr(0, free_output_bytes);
  lasting_body_.remove_prefix(out.size());
  return !lasting_body_.empty();
}

void HttpConnection::continue_body() {
  if (std::exchange(awaits_piece_, true)) return;
  rest_(lifetime_.guard([this](Result<BodyPiece> piece) {
    if (!is_open()) return;
    if (!piece) return close(CloseReason::overloaded);
    awaits_piece_ = false;
    has_ended_body_ = piece->is_last;
    if (is_http_1_1_) make_chunk(piece->bytes);
    send(piece->bytes);
    if (is_http_1_1_ && piece->is_last) send(last_chunk);
  }));
}

void HttpConnection::on_written() {
  if (phase_ != Phase::answering) return;
  if (std::exchange(has_ended_body_, false)) rest_ = nullptr;
  if (rest_) return continue_body();
  if (!keep_alive_) return finish(CloseReason::closed);
  phase_ = Phase::idle;
  set_due(instant_now() + server_.options_.idle_timeout);
  if (!input_ended_) resume_reading();
  if (!input_.empty()) on_data({});
  if (input_ended_) on_input_end();
}

/// A client may close its side and still wait for the answer.
void HttpConnection::on_input_end() {
  input_ended_ = true;
  if (phase_ == Phase::idle) close(CloseReason::closed);
  if (phase_ == Phase::reading) refuse(invalid("request", "the client closed its side before the request was whole"));
}

void HttpConnection::on_due() {
  if (phase_ == Phase::idle) return close(CloseReason::closed);
  refuse(Error(Status::timeout, "request_timeout", "the request did not arrive in time (--request-timeout)"));
}

void HttpConnection::on_drain() {
  if (phase_ == Phase::idle) close(CloseReason::shutdown);
  keep_alive_ = false;
}

HttpConnection* Responder::open_connection() const {
  return lifetime_.is_alive() && connection_->is_open() ? connection_ : nullptr;
}

void Responder::send(const Response& response) const {
  HttpConnection* connection = open_connection();
  if (connection && connection->phase_ == HttpConnection::Phase::handling) connection->answer(response);
}

void Responder::seat(const std::shared_ptr<Account>& account) const {
  HttpConnection* connection = open_connection();
  if (!connection) return;
  connection->is_backends_ = account->party() == Account::Party::backends;
  // If `seat` throws, the connection closes after the refusal.
  const bool keep_alive = std::exchange(connection->keep_alive_, false);
  connection->seat(account);
  connection->keep_alive_ = keep_alive;
  connection->input_charge_ = Charge(account->bytes, connection->input_charge_.amount());
}

bool Responder::is_seated() const {
  HttpConnection* connection = open_connection();
  return connection && connection->is_seated();
}

std::optional<Handoff> Responder::take_over() const {
  HttpConnection* connection = open_connection();
  if (!connection) return std::nullopt;
  return Handoff{connection->release(), connection->account(), std::move(connection->input_),
                 std::move(connection->common_headers_)};
}

}  // namespace ramen
