#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace ramen::load {

struct HttpResponse {
  int status;
  std::string_view body;
  std::size_t bytes;  ///< Head and body together.
  bool chunked;       ///< The body follows in chunks, which are the caller's to read.
};

/// The response at the start of `input`, once it is all there. One with no Content-Length, such as the head of a
/// stream, ends at its blank line.
std::optional<HttpResponse> parse_response(std::string_view input);

/// Takes a chunk from the start of `input`, once it is all there, and gives its data. The last chunk is a failure, as
/// any end of a stream is.
std::optional<std::string_view> take_chunk(std::string_view& input);

}  // namespace ramen::load
