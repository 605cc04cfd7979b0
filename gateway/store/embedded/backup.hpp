#pragma once

#include <string>

/// Both write a copy that is marked as one, so that a gateway which starts on it gives every device a new epoch. It
/// takes its name only when it is whole and flushed. They throw `std::runtime_error`.
namespace ramen {

/// Copies the store as it is at one moment, whether or not a gateway is writing to it, and does not change it.
void back_up_store(const std::string& store, const std::string& destination);

/// Replaces a store that no gateway is using. `backup` may be any copy of a store, or the store itself.
void restore_store(const std::string& store, const std::string& backup);

}  // namespace ramen
