#pragma once

#include "core/delivery.hpp"
#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/message_id.hpp"

/// The refusals that every store gives in the same words.
namespace ramen {

inline Error unknown_seq(Seq seq, Seq last_seq) {
  if (seq > max_unknown_seq) return invalid("seq", "seq is {}, which is over 2^52 and was never given", seq);
  return {Status::conflict, "unknown_seq", "seq is {}; the highest number that this device was given is {}", seq,
          last_seq};
}

inline Error wrong_epoch() {
  return {Status::conflict, "wrong_epoch",
          "epoch is not this device's, so nothing was acknowledged; connect again to learn the present one"};
}

inline Error not_connected() {
  return {Status::not_found, "not_connected", "this device has no open stream; connect with the new token"};
}

inline Error too_many_subscriptions(std::size_t count, const Limits& limits) {
  return {Status::invalid, "too_many_subscriptions",
          "topic would make {} subscriptions; the most is {} (--max-subscriptions)", count, limits.subscriptions};
}

/// `limit` names what the share is of.
inline Error subscriptions_pass_share(std::size_t bytes, std::size_t most, std::string_view limit) {
  return {Status::invalid,
          "too_many_subscriptions",
          "this user's subscriptions would take {} bytes; the most is {} (8 MiB, or an eighth of {})",
          bytes,
          most,
          limit};
}

inline Error too_many_user_rooms(std::size_t most) {
  return {Status::forbidden, "too_many_rooms",
          "this user has opened {} rooms, which is the most (--max-user-rooms, or a quarter of --max-rooms)", most};
}

inline Error no_room_for_clients() {
  return {Cause::store_full, "the store is half full, and the rest is kept for what backends publish"};
}

inline Error message_gone(std::string_view field, const MessageId& id) {
  return {Status::gone, "message_gone", "{} is {}, which the room does not have, or no longer has", field, id.text()};
}

inline Error history_outrun() {
  return {Status::gone, "message_gone", "the room no longer has the messages that come next"};
}

inline Error too_many_devices(std::size_t most) {
  return {Status::unavailable, "too_many_devices", "the gateway has {} devices, which is the most (--max-devices)",
          most};
}

inline Error store_unavailable(std::string_view cause) {
  return {Status::unavailable, "store_unavailable", "the store is failing: {}", cause};
}

}  // namespace ramen
