#include "gateway/api/http/embedded_files.hpp"
#include "gateway/api/http/routes.hpp"

namespace ramen::routes {
namespace {

constexpr std::string_view safety_headers =
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'\r\n"
    "X-Content-Type-Options: nosniff\r\nReferrer-Policy: no-referrer\r\n";

std::string_view content_type_of(std::string_view name) {
  if (name.ends_with(".html")) return "text/html; charset=utf-8";
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  return name.ends_with(".svg") ? "image/svg+xml" : "application/json";
}

}  // namespace

void page(Exchange& exchange) {
  const std::string_view path = exchange.request.path;
  const std::string_view name = path == "/"          ? "index.html"
                                : path == "/console" ? "console.html"
                                                     : path.substr(path.rfind('/') + 1);
  const auto content = embedded_file(name);
  if (!content) throw Error(Status::not_found, "not_found", "there is no file {}", excerpt(path));
  exchange.responder.send({200, "", content_type_of(name), std::string(safety_headers), {}, *content});
}

/// The page names its files relative to itself, and so does this, to work under a proxy's path prefix.
void redirect_to_console(Exchange& exchange) {
  exchange.responder.send({308, "", "text/plain; charset=utf-8", "Location: ../console\r\n"});
}

}  // namespace ramen::routes
