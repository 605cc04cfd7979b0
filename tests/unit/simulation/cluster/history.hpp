#pragma once

#include "simulation/world.hpp"

namespace ramen::test::simulation::cluster {

/// One history of several gateways on a shared store: random requests and faults, then rest, and then the expiry of
/// everything. Throws `BrokenPromise`.
void run_history(World& world);

}  // namespace ramen::test::simulation::cluster
