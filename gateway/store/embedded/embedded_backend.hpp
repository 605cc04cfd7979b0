#pragma once

#include <memory>

#include "gateway/config/settings.hpp"
#include "gateway/store/store.hpp"

namespace ramen {

/// The memory or SQLite store. Throws `std::runtime_error` if the file cannot be used. It adds those that it has to
/// `revocations`.
std::unique_ptr<StoreBackend> open_embedded_backend(const Settings& settings, Revocations& revocations);

}  // namespace ramen
