#include "gateway/access/gate.hpp"

#include <ranges>

namespace ramen {

Gate::Gate(const Settings& settings, Access& access, Budget& budget)
    : access_(access), budget_(budget), origins_(settings) {
  for (const auto& range : settings.trusted_proxies) trusted_proxies_.push_back(*Network::parse(range));
}

Principal Gate::identify(const Request& request) const {
  origins_.check(request, false);
  return access_.authenticate(
      {request.header("authorization"), request.header("x-api-key"), request.parameter("token")});
}

Admission Gate::authorize(Principal principal, const Request& request, std::optional<Scope> backend_scope,
                          bool takes_tokens) const {
  if (takes_tokens && principal.role == Principal::Role::client) backend_scope.reset();
  backend_scope ? principal.require(*backend_scope) : principal.require_user();
  auto account = budget_.account_of(principal, !backend_scope);
  return {std::move(principal), std::move(account), client_address(request)};
}

bool Gate::refresh(const Error& error, Loop& loop, std::function<void()> then) const {
  return access_.refresh(error, [&loop, then = std::move(then)] { loop.post(then); });
}

/// Each proxy appends its peer, so only the entries from the right, up to the first untrusted one, can be believed.
Address Gate::client_address(const Request& request) const {
  Address address = request.peer;
  if (trusted_proxies_.empty()) return address;
  const auto is_proxy = [&](const Network& network) { return network.contains(address); };
  for (const auto& [name, value] : request.headers | std::views::reverse) {
    if (name != "x-forwarded-for") continue;
    const auto entries = split(value, ',');
    for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
      const auto text = trimmed(*entry);
      auto earlier = Address::parse(text);
      if (!earlier) earlier = Address::parse(HostPort::parse(text).value_or(HostPort()).host);
      if (!earlier || std::ranges::none_of(trusted_proxies_, is_proxy)) return address;
      address = *earlier;
    }
  }
  return address;
}

}  // namespace ramen
