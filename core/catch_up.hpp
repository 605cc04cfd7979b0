#pragma once

#include <span>

#include "core/states.hpp"

namespace ramen {

// Between a device's two forms: positions in logs while it is offline, and a mailbox while it is connected.

/// A log that a device reads.
struct Source {
  Log* log = nullptr;
  std::string_view topic;               ///< Empty for one of its user's logs,
  const DeviceName* address = nullptr;  ///< which has this.
  std::optional<Position> since;        ///< None if the device only lists some of its messages.
};

class CatchUpObserver : public Mailbox::Observer {
 public:
  /// Each message that is pending for the device comes here before it can leave. False passes over it.
  virtual bool on_join(const Message& message) = 0;

  /// The message left its log while the device was offline.
  virtual void on_receipt(const Message& message, Fate fate) = 0;

  /// Whether a gap that was made upstream concerns the device.
  virtual bool minds_losses() const = 0;

 protected:
  ~CatchUpObserver() = default;
};

struct CatchUpRules {
  const Limits& limits;
  Time now;
  Mailbox::Owner owner = Mailbox::Owner::device;
  bool takes_waiting = false;    ///< It is connecting, and so gets what waits, and if it `is_new` what is kept.
  bool may_lose_listed = false;  ///< What it lists may have overflowed from a log, which could not know of the list.
};

/// The mailbox that a device would have, had it been given each message as it came. Its claims on the logs end, and
/// what they have lost meanwhile becomes its gap, and joins `state.profile.undelivered`.
Mailbox catch_up(DeviceState& state, std::span<const Source> sources, const CatchUpRules& rules,
                 CatchUpObserver& observer);

/// Gives `state` the positions, lists and numbers from which `catch_up` makes the mailbox again. `sources` are the logs
/// that it subscribes to, and `source_of` names any other. With `claims`, the mailbox may then go.
void write_positions(const Mailbox& mailbox, std::span<const Source> sources, Source (*source_of)(Log&), bool claims,
                     DeviceState& state);

}  // namespace ramen
