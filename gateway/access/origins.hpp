#pragma once

#include <string>

#include "gateway/config/settings.hpp"
#include "gateway/http/request.hpp"

namespace ramen {

/// Which web pages may reach the gateway through their visitors' browsers.
class Origins {
 public:
  explicit Origins(const Settings& settings) : settings_(settings), open_mode_(settings.open_mode()) {}

  /// For every answer to `request`. Empty unless it has an admitted origin.
  std::string cors_headers(const Request& request) const;

  /// Throws a 403. A public route reveals and changes nothing, so only its Origin is checked.
  void check(const Request& request, bool is_public) const;

 private:
  bool admits_origin(std::string_view origin, const Request& request) const;
  bool admits_host(std::string_view host) const;

  const Settings& settings_;
  bool open_mode_;
};

}  // namespace ramen
