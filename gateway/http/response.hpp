#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/error.hpp"
#include "gateway/base/done.hpp"

namespace ramen {

struct BodyPiece {
  std::string bytes;  ///< Never empty.
  bool is_last;
};

struct Response {
  /// In the error shape, with the headers that its status calls for.
  static Response of(const Error& error);

  /// The status line and headers. `more_headers` is whole lines. With `rest`, it has no `Content-Length`.
  std::string head(std::string_view more_headers) const;

  unsigned status = 200;
  std::string body;
  std::string_view content_type = "application/json";
  std::string headers = {};  ///< Whole lines.

  /// For a body that is too large to hold, of which `body` is the start. It is called each time that a piece has been
  /// written, and gives the next. An error cuts the answer off.
  std::function<void(Done<BodyPiece>)> rest = {};

  /// In place of `body`, bytes that outlive every connection, and so need no copy.
  std::string_view lasting_body = {};
};

/// The present time, for the `Date` header. It is good until this thread's next call.
std::string_view http_date();

/// Frames `bytes`, which must not be empty, as one chunk of a body.
void make_chunk(std::string& bytes);
inline constexpr std::string_view last_chunk = "0\r\n\r\n";

}  // namespace ramen
