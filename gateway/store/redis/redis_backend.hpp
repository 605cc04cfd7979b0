#pragma once

#include <memory>

#include "gateway/config/settings.hpp"
#include "gateway/store/store.hpp"

namespace ramen {

/// Connects once the loops run. Throws `std::runtime_error` for a bad URL or certificate file.
/// It keeps `revocations` up with those of all gateways.
std::unique_ptr<StoreBackend> open_redis_backend(const Settings& settings, Revocations& revocations);

}  // namespace ramen
