#include "gateway/net/address.hpp"

#include <boost/asio/ip/address.hpp>
#include <boost/asio/ip/network_v6.hpp>

#include "core/text.hpp"
#include "gateway/net/host_port.hpp"

namespace ramen {

namespace ip = boost::asio::ip;

std::optional<Address> Address::parse(std::string_view text) {
  boost::system::error_code error;
  const auto address = ip::make_address(std::string(without_brackets(text)), error);
  // A zone, as in fe80::1%eth0, means nothing on another machine.
  return error || text.find('%') != text.npos ? std::nullopt : std::optional(of(address));
}

Address Address::of(const ip::address& address) {
  return {(address.is_v4() ? ip::make_address_v6(ip::v4_mapped, address.to_v4()) : address.to_v6()).to_bytes()};
}

bool Address::is_v4() const {
  return ip::address_v6(bytes).is_v4_mapped();
}

bool Address::is_loopback() const {
  const ip::address_v6 address(bytes);
  return is_v4() ? ip::make_address_v4(ip::v4_mapped, address).is_loopback() : address.is_loopback();
}

std::optional<Network> Network::parse(std::string_view text) {
  const auto parts = split(text, '/');
  const auto base = Address::parse(parts.front());
  if (!base || parts.size() > 2) return std::nullopt;
  if (parts.size() == 1) return Network{*base};
  const unsigned width = base->is_v4() ? 32 : 128;
  const auto bits = parse_unsigned(parts.back());
  if (!bits || *bits > width) return std::nullopt;
  return Network{*base, static_cast<unsigned short>(*bits + 128 - width)};
}

bool Network::contains(const Address& address) const {
  const auto network_of = [this](const Address& each) {
    return ip::network_v6(ip::address_v6(each.bytes), bits).network();
  };
  return network_of(address) == network_of(base);
}

}  // namespace ramen
