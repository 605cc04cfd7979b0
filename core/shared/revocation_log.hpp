#pragma once

#include <memory>

#include "core/revocations.hpp"
#include "core/shared/replay.hpp"

namespace ramen::shared {

// Revocations as the entries of `revocations_log`. They are all header, so they are read without payloads.

inline std::string revocation_entry(const Revocation& revocation) {
  const std::string bytes = encode_revocation(revocation);
  return encode_entry(Message(MessageTexts{.json = {}, .type = bytes}));
}

/// Throws `encoding::Damaged`.
inline Revocation revocation_in(const Message& entry) {
  return decode_revocation(entry.type());
}

/// Keeps the latest with each key, but not those for rooms that are old.
inline Tidied tidy_revocations(const Entries& entries, Position last, Time now) {
  TextMap<std::pair<Time, Position>> latest;
  for (const auto& entry : entries) {
    const Revocation revocation = revocation_in(*entry);
    if (revocation.is_for_rooms() && revocation.time + Revocations::rooms_time < now) continue;
    auto& kept = latest[revocation.key()];
    kept = std::max(kept, {revocation.time, entry->position});
  }
  UserState::Log log;
  for (const auto& [key, kept] : latest) log.members.push_back({kept.second});
  std::ranges::sort(log.members, {}, &UserState::Member::position);
  Tidied result = tidied({last, {}, {std::move(log)}}, entries, now);
  result.due = never;
  return result;
}

}  // namespace ramen::shared
