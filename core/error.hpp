#pragma once

#include <fmt/core.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

namespace ramen {

/// Why something was refused. The values are the HTTP statuses; other transports map them to their own.
enum class Status : std::uint16_t {
  invalid = 400,
  unauthorized = 401,
  forbidden = 403,
  not_found = 404,
  wrong_method = 405,
  timeout = 408,
  conflict = 409,
  gone = 410,
  too_large = 413,
  too_many = 429,
  headers_too_large = 431,
  internal = 500,
  unavailable = 503,
};

/// The refusals that some part of the gateway acts on. Code tests an error's `cause` or `status`, never its texts.
enum class Cause : std::uint8_t {
  other,
  shutting_down,
  starting,          ///< A first answer is still awaited.
  store_unusable,    ///< Waiting will not help.
  store_full,        ///< A higher priority may still fit.
  unknown_key,       ///< A key that has not been fetched yet might verify the token.
  keys_unavailable,  ///< The key set gives no key yet.
  revocations_unknown,
};

/// Each cause's code, as clients see it.
inline constexpr std::array<std::string_view, 8> cause_codes{
    "",           "shutting_down", "store_starting",   "store_unusable",
    "store_full", "unknown_key",   "keys_unavailable", "revocations_unknown"};

/// A refusal to show to whoever asked. Parsers and checks throw it; asynchronous calls return it in a `Result`.
struct Error : std::exception {
  template <class... Args>
  Error(Status kind, std::string name, fmt::format_string<Args...> format, Args&&... args)
      : status(kind), code(std::move(name)), message(fmt::format(format, std::forward<Args>(args)...)) {}

  template <class... Args>
  Error(Cause known, fmt::format_string<Args...> format, Args&&... args)
      : Error(known == Cause::unknown_key ? Status::unauthorized : Status::unavailable,
              std::string(cause_codes[static_cast<std::size_t>(known)]), format, std::forward<Args>(args)...) {
    cause = known;
  }

  const char* what() const noexcept override { return message.c_str(); }

  /// Whether the same request may succeed later.
  bool is_retryable() const { return status == Status::too_many || status == Status::unavailable; }

  Status status;
  Cause cause = Cause::other;
  std::string code;     ///< For programs: stable, snake_case.
  std::string message;  ///< For people: names the field and the cause.
  std::chrono::seconds retry_after{1};
};

/// The 400 for a bad `field`: its code is `invalid_<field>`.
template <class... Args>
Error invalid(std::string_view field, fmt::format_string<Args...> format, Args&&... args) {
  return {Status::invalid, fmt::format("invalid_{}", field), format, std::forward<Args>(args)...};
}

/// The 500 for an exception that no one expected.
inline Error internal_error() {
  return {Status::internal, "internal_error", "the gateway failed at this; its log has the cause"};
}

/// A value, or the reason that there is none.
template <class T>
class Result {
 public:
  Result(T value) : state_(std::move(value)) {}
  Result(Error error) : state_(std::move(error)) {}

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() { return std::get<0>(state_); }
  const T& operator*() const { return std::get<0>(state_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  const Error& error() const { return std::get<1>(state_); }

 private:
  std::variant<T, Error> state_;
};

}  // namespace ramen
