#pragma once

#include "gateway/store/embedded/sqlite.hpp"

namespace ramen {

/// Rewrites a store of format 1 as format 2. It is one transaction, so a failure or a kill leaves format 1 as it was.
void migrate_from_format_1(Sqlite& database);

}  // namespace ramen
