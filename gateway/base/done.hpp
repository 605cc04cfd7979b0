#pragma once

#include <functional>
#include <variant>

#include "core/error.hpp"

namespace ramen {

using Nothing = std::monostate;

/// Takes the result of work that has to wait. It is called once, on the loop that asked, and never before the call that
/// took it has returned. That rule holds for every callback that reports a result, whatever its type: what can be
/// known at once is returned or thrown.
template <class T>
using Done = std::function<void(Result<T>)>;

}  // namespace ramen
