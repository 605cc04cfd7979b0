#pragma once

#include "core/device.hpp"
#include "core/principal.hpp"
#include "gateway/http/request.hpp"

namespace ramen {

// What a request says about its device. A gRPC call is first put in the same form. Each function throws `Error`.

/// The token's user, or else the one that the request names. Empty if there is none.
std::string read_user(const Request& request, const Principal& principal, const Limits& limits);

DeviceKey read_device_key(const Request& request, const Principal& principal, const Limits& limits);
std::optional<std::string> read_epoch(const Request& request);
bool read_ephemeral(const Request& request);

/// Whether the token covers its topics is left to the store, which knows the user's grants.
ConnectRequest read_connect_request(const Request& request, const Principal& principal, const Limits& limits);

}  // namespace ramen
