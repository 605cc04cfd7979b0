#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/device.hpp"

namespace ramen {

/// What the gateway reports on its own topics. The first five are the values of `Fate`. A `note` is for the user's log.
enum class EventKind : std::uint8_t {
  acked,
  expired,
  replaced,
  dropped,
  withdrawn,
  unacked,
  connected,
  disconnected,
  note
};
inline constexpr std::array<std::string_view, 8> event_topics{
    "$events/acked",     "$events/expired", "$events/replaced",  "$events/dropped",
    "$events/withdrawn", "$events/unacked", "$events/connected", "$events/disconnected"};

struct Event {
  bool is_presence() const { return kind == EventKind::connected || kind == EventKind::disconnected; }

  EventKind kind = EventKind::connected;
  std::string user;
  std::optional<DeviceName> device;  ///< None for a message that found no device.

  // For presence.
  DeviceContext context;
  CloseReason reason = CloseReason::closed;

  // For a receipt.
  MessageId message_id;
  std::string type;
  std::string trail;

  /// For `unacked`, the message with its payload, unless that is damaged. For a `note`, the note.
  std::shared_ptr<const Message> message = {};
};

/// With no reason that it `ended`, the device has connected.
inline Event presence_of(const std::string& user, const DeviceProfile& profile, std::optional<CloseReason> ended) {
  const EventKind kind = ended ? EventKind::disconnected : EventKind::connected;
  return {kind, user, profile.name, profile.context, ended.value_or(CloseReason::closed), {}, {}, {}};
}

inline Event receipt_of(const std::string& user, const DeviceName* device, const Message& message, Fate fate) {
  return {static_cast<EventKind>(fate),
          user,
          device ? std::optional(*device) : std::nullopt,
          {},
          {},
          message.id,
          std::string(message.type()),
          std::string(message.trail())};
}

inline Event event_of_note(const std::string& user, std::shared_ptr<const Message> note) {
  return {EventKind::note, user, {}, {}, {}, {}, {}, {}, std::move(note)};
}

inline Event unacked_of(const std::string& user, std::shared_ptr<const Message> message) {
  Event event = receipt_of(user, nullptr, *message, Fate::acked);
  event.kind = EventKind::unacked;
  event.message = std::move(message);
  return event;
}

}  // namespace ramen
