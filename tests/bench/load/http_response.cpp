#include "tests/bench/load/http_response.hpp"

#include <strings.h>

#include <charconv>
#include <cstdint>

#include "tests/bench/load/failure.hpp"
#include "tests/bench/load/number.hpp"

namespace ramen::load {
namespace {

bool starts_with_any_case(std::string_view line, std::string_view start) {
  return line.size() >= start.size() && ::strncasecmp(line.begin(), start.begin(), start.size()) == 0;
}

}  // namespace

std::optional<HttpResponse> parse_response(std::string_view input) {
  const std::size_t blank_line = input.find("\r\n\r\n");
  if (blank_line == std::string_view::npos) return std::nullopt;

  std::size_t body_bytes = 0;
  bool chunked = false;
  for (std::size_t at = 0; at < blank_line; at = input.find('\n', at) + 1) {
    const std::string_view line = input.substr(at);
    if (starts_with_any_case(line, "content-length:")) body_bytes = number_after(":", line);
    if (starts_with_any_case(line, "transfer-encoding:")) chunked = true;
  }

  const std::size_t head_bytes = blank_line + 4;
  if (input.size() - head_bytes < body_bytes) return std::nullopt;
  return HttpResponse{.status = static_cast<int>(number_after("HTTP/1.1", input)),
                      .body = input.substr(head_bytes, body_bytes),
                      .bytes = head_bytes + body_bytes,
                      .chunked = chunked};
}

std::optional<std::string_view> take_chunk(std::string_view& input) {
  constexpr std::string_view line_end = "\r\n";
  std::uint32_t size = 0;
  const auto [digits_end, error] = std::from_chars(input.begin(), input.end(), size, 16);
  std::string_view rest(digits_end, input.end());
  if (rest.size() < line_end.size()) return std::nullopt;
  if (error != std::errc{} || !rest.starts_with(line_end)) fail("not the start of a chunk: {:.200}", input);
  if (size == 0) fail("the server ended a stream");

  rest.remove_prefix(line_end.size());
  if (rest.size() < size + line_end.size()) return std::nullopt;
  if (!rest.substr(size).starts_with(line_end)) fail("a chunk is not as long as it says: {:.200}", input);
  input = rest.substr(size + line_end.size());
  return rest.substr(0, size);
}

}  // namespace ramen::load
