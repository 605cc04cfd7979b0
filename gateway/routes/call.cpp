#include "gateway/routes/call.hpp"

#include <algorithm>
#include <ranges>

namespace ramen {

std::string Call::user() const {
  if (principal.role == Principal::Role::client) return principal.user;
  const auto checked = [this](std::string_view name) {
    check_name("user", name, limits());
    return std::string(name);
  };
  if (const auto name = request.parameter("user")) return checked(*name);
  if (const auto name = request.header("x-username")) return checked(*name);
  if (const auto name = request.header("x-user-id")) return checked(*name);
  return {};
}

DeviceKey Call::device_key() const {
  DeviceKey key{user(), {}};
  if (key.user.empty())
    throw Error(Status::invalid, "missing_user", "there is no user: give user= or the x-username header");
  const auto read = [this](std::string_view field, std::string& name) {
    name = request.parameter(field).value_or("default");
    check_name(field, name, limits());
  };
  read("device", key.name.device);
  read("app", key.name.app);
  return key;
}

bool Call::is_ephemeral() const {
  const std::string value = lower_case(request.parameter("ephemeral").value_or("0"));
  if (value == "1" || value == "true") return true;
  if (value == "0" || value == "false") return false;
  throw invalid("ephemeral", "ephemeral is {}; it must be 1 or 0", excerpt(value));
}

/// Each proxy appends its peer, so only the entries from the right, up to the first stranger, can be believed.
Address Call::client_address() const {
  Address address = request.peer;
  const auto is_proxy = [&](const Network& network) { return network.contains(address); };
  for (const auto& [name, value] : request.headers | std::views::reverse) {
    if (name != "x-forwarded-for") continue;
    const auto entries = split(value, ',');
    for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
      const auto text = trimmed(*entry);
      auto earlier = Address::parse(text);
      if (!earlier) earlier = Address::parse(text.substr(0, text.rfind(':')));
      if (!earlier || std::ranges::none_of(worker.gateway.trusted_proxies, is_proxy)) return address;
      address = *earlier;
    }
  }
  return address;
}

}  // namespace ramen
