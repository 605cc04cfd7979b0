#pragma once

#include <functional>
#include <optional>
#include <variant>

#include "core/error.hpp"
#include "gateway/base/log.hpp"

namespace ramen {

using Nothing = std::monostate;

/// Takes the result of work that has to wait. It is called once, on the loop that asked, and never before the call that
/// took it has returned. That rule holds for every callback that reports a result, whatever its type: what can be
/// known at once is returned or thrown.
template <class T>
using Done = std::function<void(Result<T>)>;

/// Runs `work`, and gives the `Error` that it threw, if any. Another exception is logged, and gives a 500.
template <class Work>
std::optional<Error> error_of(Work&& work) {
  try {
    work();
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  } catch (const std::exception& cause) {
    log::unexpected(cause);
    return internal_error();
  }
}

}  // namespace ramen
