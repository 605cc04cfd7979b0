#pragma once

#include <string>

#include "gateway/http/http_server.hpp"
#include "gateway/http/request_parser.hpp"
#include "gateway/http/responder.hpp"
#include "gateway/net/connection.hpp"

namespace ramen {

/// Serves requests one at a time: the next is not parsed until the last answer has been written.
class HttpConnection final : public Connection {
 public:
  HttpConnection(HttpServer& server, Socket socket);
  ~HttpConnection() override;

  void start();
  void on_drain() override;

 private:
  friend class Responder;
  /// A body this small is read from anyone, and also while large ones have used up the buffers.
  static constexpr std::size_t small_body = 4 * kib;

  enum class Phase : std::uint8_t { idle, reading, handling, answering };

  void on_data(std::string_view bytes) override;
  void on_input_end() override;
  bool fill(std::string& out) override;
  void on_written() override;
  void on_due() override;
  void shed_if_stalled(Instant now) override;

  Responder responder();
  std::size_t parse(std::string_view bytes);
  void check_head();
  void check_body(std::uint64_t bytes);
  void charge_input();
  void resize_input_charge();
  void dispatch();
  void answer(const Response& response);
  void continue_body();
  void refuse(const Error& error);

  HttpServer& server_;
  HttpStats& stats_;
  std::optional<RequestParser> parser_;
  std::string input_;  ///< Read, and not yet parsed.
  std::string common_headers_;
  std::size_t request_bytes_ = 0;  ///< What the request that is being read or handled takes.
  Charge input_charge_;
  decltype(Response::rest) rest_;
  std::string_view lasting_body_;  ///< What is left of it.
  Instant request_start_;
  Phase phase_ = Phase::idle;
  bool keep_alive_ = true;
  bool is_http_1_1_ = true;
  bool head_only_ = false;
  bool only_reads_ = false;  ///< The request changes nothing, so it can still be refused once it has been served.
  bool input_ended_ = false;
  bool is_backends_ = false;  ///< The request is one that only a backend may make.
  bool awaits_piece_ = false;
  bool has_ended_body_ = false;
  bool is_public_ = false;  ///< The request needed no credential, so it may not use up the buffers.
};

}  // namespace ramen
