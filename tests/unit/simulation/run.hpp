#pragma once

#include "disk.hpp"
#include "world.hpp"

namespace ramen::test::simulation {

/// Takes a gateway on an empty disk through one history of random steps, which depend only on the world's dice.
/// Throws the first `BrokenPromise`.
void run(World& world, Disk& disk);

}  // namespace ramen::test::simulation
