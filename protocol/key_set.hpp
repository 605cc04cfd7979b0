#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "protocol/token_key.hpp"

namespace ramen {

/// A JSON Web Key Set.
struct KeySet {
  /// Throws `std::runtime_error` if it is no such set.
  static KeySet parse(std::string_view json);

  std::vector<TokenKey> keys;
  std::string passed_over;  ///< Which keys cannot verify tokens, and why. Empty if all can.
};

}  // namespace ramen
