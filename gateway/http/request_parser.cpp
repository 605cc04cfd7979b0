#include "gateway/http/request_parser.hpp"

#include <boost/beast/http/basic_parser.hpp>
#include <boost/version.hpp>
#include <cctype>
#include <limits>

namespace ramen {

namespace http = boost::beast::http;
using boost::beast::error_code;
using Text = boost::beast::string_view;

class RequestParser::Parser final : public http::basic_parser<true> {
 public:
  Request request;
  error_code failure;
  std::size_t max_head_bytes = 0;
  std::size_t head_bytes = 0;

 private:
  void on_request_impl(http::verb, Text method, Text target, int version, error_code&) override {
    request.method = method;
    request.path = target;
    request.is_http_1_1 = version == 11;
    request.headers.reserve(8);
  }

  void on_field_impl(http::field, Text name, Text value, error_code&) override {
    if (head_read_) return;  // A trailer, before Boost 1.90.
    for (char& c : request.headers.emplace_back(name, value).first) c = static_cast<char>(std::tolower(c));
  }

  void on_header_impl(error_code& error) override {
    head_read_ = true;
    // Beast would take the body for the next request.
    if (!chunked() && request.header("transfer-encoding")) error = http::error::bad_transfer_encoding;
  }

  std::size_t on_body_impl(Text bytes, error_code&) override {
    request.body += bytes;
    return bytes.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t, Text bytes, error_code& error) override {
    return on_body_impl(bytes, error);
  }
  void on_response_impl(int, Text, int, error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, Text, error_code&) override {}
  void on_finish_impl(error_code&) override {}
#if BOOST_VERSION >= 109000
  void on_trailer_field_impl(http::field, Text, Text, error_code&) override {}
#endif

  bool head_read_ = false;
};

RequestParser::RequestParser(std::size_t max_head_bytes) : parser_(std::make_unique<Parser>()) {
  // The caller limits the body, and `feed` the head: Beast would count its two parts apart.
  parser_->max_head_bytes = max_head_bytes;
  parser_->header_limit(std::numeric_limits<std::uint32_t>::max());
  parser_->body_limit(std::numeric_limits<std::uint64_t>::max());
}

RequestParser::~RequestParser() = default;

std::size_t RequestParser::feed(std::string_view bytes) {
  Parser& parser = *parser_;
  const bool in_head = !parser.is_header_done();
  const std::size_t room = parser.max_head_bytes - (in_head ? parser.head_bytes : 0);
  parser.eager(!in_head);
  error_code error;
  const std::size_t used = parser.put(boost::asio::buffer(in_head ? bytes.substr(0, room) : bytes), error);
  if (in_head) parser.head_bytes += used;
  if (error != http::error::need_more) {
    parser.failure = error;
  } else if (bytes.size() - (in_head ? 0 : used) >= room) {
    parser.failure = http::error::header_limit;
  }
  return used;
}

RequestParser::Stage RequestParser::stage() const {
  if (parser_->failure) return parser_->failure == http::error::header_limit ? Stage::head_too_large : Stage::malformed;
  return parser_->is_done() ? Stage::done : parser_->is_header_done() ? Stage::body : Stage::head;
}

std::string RequestParser::problem() const {
  return parser_->failure.message();
}

Request& RequestParser::request() {
  return parser_->request;
}

bool RequestParser::keep_alive() const {
  return parser_->keep_alive();
}

std::optional<std::uint64_t> RequestParser::content_length() const {
  const auto length = parser_->content_length();
  return length ? std::optional(*length) : std::nullopt;
}

}  // namespace ramen
