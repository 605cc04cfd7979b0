#pragma once

#include <span>

#include "core/user.hpp"

namespace ramen {

/// Reaching a user's logs and mailboxes is a chain of cache misses. This takes each step for all the users before the
/// next, so that the misses overlap.
void prefetch_mail(std::span<User* const> users);

}  // namespace ramen
