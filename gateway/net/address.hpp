#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace boost::asio::ip {
class address;
}

namespace ramen {

/// An IP address, in a form that spares its users Asio's headers. One of version 4 is kept in its version 6 form.
struct Address {
  static std::optional<Address> parse(std::string_view text);
  static Address of(const boost::asio::ip::address& address);

  bool is_v4() const;
  bool is_loopback() const;

  /// The bytes that identify one client: a version 4 address, or the /64 that a version 6 subscriber is given.
  std::string_view party() const { return {reinterpret_cast<const char*>(bytes.data()), is_v4() ? 16U : 8U}; }

  std::array<std::uint8_t, 16> bytes{};
};

/// A range of addresses.
struct Network {
  /// `10.0.0.0/8`, or one address.
  static std::optional<Network> parse(std::string_view text);

  bool contains(const Address& address) const;

  Address base;
  unsigned short bits = 128;
};

}  // namespace ramen
