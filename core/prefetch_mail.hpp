#pragma once

#include <cstddef>
#include <span>

#include "core/user.hpp"

namespace ramen {

/// How many users to prefetch at a time, so that what was fetched first is still in the cache when it is used.
inline constexpr std::size_t prefetch_batch = 32;

/// Reaching a user's logs and mailboxes is a chain of cache misses. This takes each step for all the users before the
/// next, so that the misses overlap.
void prefetch_mail(std::span<User* const> users);

}  // namespace ramen
