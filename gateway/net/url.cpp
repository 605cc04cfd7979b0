#include "gateway/net/url.hpp"

#include <curl/curl.h>

#include <boost/url/encode.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <memory>

#include "core/text.hpp"

namespace ramen {

namespace urls = boost::urls;

/// With libcurl, which also makes the calls. Boost.URL 1.81 reads the host 127.0.0.1.example.com as 127.0.0.1.
std::optional<Url> Url::parse(std::string_view text) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> url(curl_url(), curl_url_cleanup);
  if (text.find('\0') != text.npos || text.find("://") == text.npos ||
      curl_url_set(url.get(), CURLUPART_URL, std::string(text).c_str(), CURLU_NON_SUPPORT_SCHEME) != CURLUE_OK) {
    return std::nullopt;
  }
  const auto part = [&url](CURLUPart which) {
    char* value = nullptr;
    curl_url_get(url.get(), which, &value, 0);
    const std::unique_ptr<char, void (*)(void*)> owned(value, curl_free);
    return value ? percent_decode(value, false).value_or(value) : "";
  };
  Url parts{lower_case(part(CURLUPART_SCHEME)), part(CURLUPART_USER), part(CURLUPART_PASSWORD),
            lower_case(part(CURLUPART_HOST)),   part(CURLUPART_PORT), part(CURLUPART_PATH)};
  return parts.host.empty() ? std::nullopt : std::optional(std::move(parts));
}

std::string Url::origin() const {
  const bool usual_port = port.empty() || (scheme == "http" && port == "80") || (scheme == "https" && port == "443");
  return scheme + "://" + host + (usual_port ? "" : ":" + port);
}

std::optional<std::string> normal_origin(std::string_view text) {
  std::string origin = lower_case(text);
  if (origin == "null") return origin;
  const auto scheme_end = origin.find("://");
  if (scheme_end == 0 || scheme_end == origin.npos) return std::nullopt;
  if (origin.starts_with("http://") || origin.starts_with("https://")) {
    const auto url = Url::parse(origin);
    return url && url->path == "/" ? std::optional(url->origin()) : std::nullopt;
  }
  // An app's own scheme may have any host, or none, as in `app://.` and `file://`.
  const auto host_start = scheme_end + 3;
  if (origin.size() > host_start && origin.ends_with('/')) origin.pop_back();
  if (origin.find_first_of("/?#", host_start) != origin.npos || origin.find(' ') != origin.npos) return std::nullopt;
  return origin;
}

std::optional<std::string> percent_decode(std::string_view text, bool plus_is_space) {
  const auto encoded = urls::make_pct_string_view(text);
  if (!encoded) return std::nullopt;
  urls::encoding_opts options;
  options.space_as_plus = plus_is_space;
  return encoded->decode(options);
}

std::string percent_encode(std::string_view text, const char* kept) {
  return urls::encode(text, urls::unreserved_chars + urls::grammar::lut_chars(kept));
}

}  // namespace ramen
