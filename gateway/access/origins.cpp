#include "gateway/access/origins.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "gateway/net/url.hpp"

namespace ramen {
namespace {

bool is_loopback_name(std::string_view host) {
  const auto address = Address::parse(host);
  return address ? address->is_loopback() : host == "localhost" || host.ends_with(".localhost");
}

/// The Host header without its port.
std::string host_name(const Request& request) {
  const auto host = request.header("host").value_or("");
  const auto colon = host.rfind(':');
  return lower_case(colon == host.npos || host.ends_with(']') ? host : host.substr(0, colon));
}

bool has(const std::vector<std::string>& list, std::string_view item) {
  return std::ranges::find(list, item) != list.end();
}

}  // namespace

bool Origins::admits_origin(std::string_view origin, const Request& request) const {
  if (has(settings_.allowed_origins, "*") || has(settings_.allowed_origins, normal_origin(origin).value_or("")))
    return true;
  const auto url = Url::parse(origin);
  if (!url) return false;
  if (open_mode_ && is_loopback_name(url->host)) return true;
  // A proxy may have ended TLS, so the gateway's own origin has whichever scheme the page has.
  const auto own = Url::parse(url->scheme + "://" + std::string(request.header("host").value_or("")));
  return own && own->origin() == url->origin() && (!open_mode_ || admits_host(own->host));
}

/// Anyone can point a DNS name of theirs at this machine, and their page would then count as the gateway's own.
bool Origins::admits_host(std::string_view host) const {
  if (host.find('.') == host.npos || Address::parse(host) || is_loopback_name(host)) return true;
  return host == settings_.listen.host || has(settings_.allowed_hosts, host) ||
         std::ranges::any_of(settings_.allowed_origins, [host](const std::string& origin) {
           const auto url = Url::parse(origin);
           return url && url->host == host;
         });
}

std::string Origins::cors_headers(const Request& request) const {
  const auto origin = request.header("origin");
  if (!origin || !admits_origin(*origin, request)) return {};
  return fmt::format(
      "Access-Control-Allow-Origin: {}\r\nAccess-Control-Allow-Credentials: true\r\n"
      "Access-Control-Expose-Headers: Retry-After\r\nVary: Origin\r\n",
      *origin);
}

void Origins::check(const Request& request, bool is_public) const {
  const bool trusts_names = open_mode_ && !is_public;
  if (trusts_names && !admits_host(host_name(request))) {
    throw Error(Status::forbidden, "host_forbidden", "in open mode, the Host {} must be named with --allow-host",
                excerpt(host_name(request)));
  }
  if (const auto origin = request.header("origin")) {
    if (admits_origin(*origin, request)) return;
    throw Error(Status::forbidden, "origin_forbidden", "the Origin {} is not admitted (--allow-origin)",
                excerpt(*origin));
  }
  // An image, a script or a link sends no Origin.
  const auto site = request.header("sec-fetch-site");
  if (trusts_names && (site == "cross-site" || (site == "same-site" && !is_loopback_name(host_name(request))))) {
    throw Error(Status::forbidden, "origin_forbidden",
                "Sec-Fetch-Site is {}: in open mode, another site's page cannot ask this", *site);
  }
}

}  // namespace ramen
