#include "gateway/http/response.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <boost/beast/http/status.hpp>

#include "gateway/base/clock.hpp"
#include "protocol/answers.hpp"
#include "protocol/concatenate.hpp"

namespace ramen {

Response Response::of(const Error& error) {
  Response response{static_cast<unsigned>(error.status), error_answer(error)};
  if (error.status == Status::unauthorized) response.headers = "WWW-Authenticate: Bearer\r\n";
  if (error.is_retryable()) response.headers = fmt::format("Retry-After: {}\r\n", error.retry_after.count());
  return response;
}

std::string Response::head(std::string_view more_headers) const {
  namespace http = boost::beast::http;
  std::string out;
  out.reserve(200 + headers.size() + more_headers.size());
  concatenate(out, "HTTP/1.1 ", digits_of(fmt::format_int(status)), " ",
              http::obsolete_reason(http::int_to_status(status)), "\r\nDate: ", http_date(), "\r\n");
  if (status != 204) concatenate(out, "Content-Type: ", content_type, "\r\n");
  if (status != 204 && !rest)
    concatenate(out, "Content-Length: ", digits_of(fmt::format_int(body.size() + lasting_body.size())), "\r\n");
  concatenate(out, "Cache-Control: no-store\r\n", headers, more_headers, "\r\n");
  return out;
}

std::string_view http_date() {
  thread_local std::time_t second = 0;
  thread_local std::string text;
  const std::time_t now = time_now().time_since_epoch() / std::chrono::seconds(1);
  if (std::exchange(second, now) != now) text = fmt::format("{:%a, %d %b %Y %T} GMT", fmt::gmtime(now));
  return text;
}

void make_chunk(std::string& bytes) {
  bytes.insert(0, fmt::format("{:x}\r\n", bytes.size())).append("\r\n");
}

}  // namespace ramen
