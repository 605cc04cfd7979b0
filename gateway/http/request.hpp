#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gateway/net/address.hpp"

namespace ramen {

struct Request {
  using Fields = std::vector<std::pair<std::string, std::string>>;

  /// The first header of this name, which is given in lower case.
  std::optional<std::string_view> header(std::string_view name) const;

  /// Whether a header that is a list holds `token`, in any letter case.
  bool header_has(std::string_view name, std::string_view token) const;

  /// Whether `Accept-Encoding` names it.
  bool accepts_encoding(std::string_view coding) const;

  /// Throws `Error` if the query gives it different values.
  std::optional<std::string_view> parameter(std::string_view name) const;

  /// Moves the query from `path` to `query`. Throws `Error`.
  void split_target();

  /// Roughly the memory that it takes.
  std::size_t footprint() const;

  std::string method;
  std::string path;  ///< As it was sent.
  Fields query;      ///< Decoded.
  Fields headers;
  std::string body;
  bool is_http_1_1 = true;
  Address peer;
};

/// Throws `Error` for a bad escape. `where` names the part of the URL.
std::string decode_url_part(std::string_view text, std::string_view where);

}  // namespace ramen
