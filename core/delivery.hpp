#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "core/message.hpp"

namespace ramen {

/// The number under which something is sent to a device. 0 is none.
using Seq = std::uint64_t;

/// The highest number that a client may name. Above it, JavaScript stops counting exactly.
inline constexpr Seq max_seq = (Seq{1} << 53U) - 1;

/// The highest that it may name without having been given it. A device counts on from there, and never runs out.
inline constexpr Seq max_unknown_seq = Seq{1} << 52U;

/// Why a device may have missed something. The values are stored.
enum class Gap : std::uint8_t { none, overflow, reset, expired };
inline constexpr std::array<std::string_view, 4> gap_names{"", "overflow", "reset", "expired"};

/// How a message left a mailbox. The values are stored.
enum class Fate : std::uint8_t { acked, expired, replaced, dropped, withdrawn };
inline constexpr std::array<std::string_view, 5> fate_names{"acked", "expired", "replaced", "dropped", "withdrawn"};

struct DeviceProfile;
struct DeviceTopics;
struct Principal;

/// The next thing to send, which has one of these besides `seq`. What it points to is good until its device next
/// changes.
struct Delivery {
  Seq seq = 0;  ///< 0 for a volatile message.
  const Message* message = nullptr;
  Gap gap = Gap::none;
  const MessageId* withdrawn = nullptr;
  const DeviceProfile* new_topics = nullptr;  ///< A grant has changed. This has no number.
};

/// Why a stream ended. Those up to `token_expired` are told to the client in a `bye`.
enum class CloseReason : std::uint8_t {
  replaced,
  revoked,
  shutdown,
  overloaded,
  slow,
  token_expired,
  closed,    ///< By the peer.
  vanished,  ///< The peer stopped answering at the TCP level.
  refused,   ///< The peer broke a rule or a limit.
};
inline constexpr std::array<std::string_view, 9> close_reason_names{
    "replaced", "revoked", "shutdown", "overloaded", "slow", "token_expired", "closed", "vanished", "refused"};

inline std::string_view name_of(Priority priority) {
  return priority_names[static_cast<std::size_t>(priority)];
}
inline std::string_view name_of(Gap gap) {
  return gap_names[static_cast<std::size_t>(gap)];
}
inline std::string_view name_of(Fate fate) {
  return fate_names[static_cast<std::size_t>(fate)];
}
inline std::string_view name_of(CloseReason reason) {
  return close_reason_names[static_cast<std::size_t>(reason)];
}

/// A device's connection, as the store sees it. No call may destroy the receiver, or call the store.
class Receiver {
 public:
  /// There is something to take. `urgent` says not to wait for more.
  virtual void on_ready(bool urgent) = 0;

  /// Whether the client has room for more, or has made some within the last second. A full mailbox waits for one that
  /// has, in place of dropping what was never sent.
  virtual bool is_reading() const = 0;

  /// The receiver no longer has the device.
  virtual void on_detached(CloseReason reason) = 0;

  /// The stream goes on under this token.
  virtual void on_renewed(const Principal& /*token*/) {}

  virtual void on_topics_changed(const std::string& /*user*/, const DeviceTopics& /*topics*/) {}

 protected:
  ~Receiver() = default;
};

}  // namespace ramen
