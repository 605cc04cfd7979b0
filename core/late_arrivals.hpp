#pragma once

#include <algorithm>
#include <vector>

#include "core/message.hpp"
#include "core/trail.hpp"

// Dedup goes by arrival, except for a message from another store, which may have been long on its way. The first half
// of its id tells when it was published, and a tie goes by arrival too.
namespace ramen {

inline bool is_forwarded(const Message& message) {
  return trail::last_mark(message.trail()) == trail::forwarded;
}

/// Whether `message` must not replace `held`, which came first. What is relayed along one path comes in order.
inline bool is_overtaken_by(const Message& message, const Message& held) {
  if (message.trail().empty() || message.id.high >= held.id.high) return false;
  return is_forwarded(message) ||
         (trail::last_mark(message.trail()).starts_with('g') && message.trail() != held.trail());
}

/// When the newest message came under each of a mailbox's recent dedup keys. That message may have been acknowledged
/// by the time that an older one is forwarded.
class RecentKeys {
 public:
  /// Notes the message, unless it is a forward that comes too late; gives whether it does.
  bool comes_late(std::string_view scope, const Message& message) {
    constexpr std::size_t most_keys = 32;
    const Key key{std::hash<std::string_view>()(scope), message.id.high};
    if (const auto known = std::ranges::find(keys_, key.hash, &Key::hash); known != keys_.end()) {
      if (key.time < known->time && is_forwarded(message)) return true;
      keys_.erase(known);
    }
    if (keys_.size() == most_keys) keys_.erase(keys_.begin());
    keys_.push_back(key);
    return false;
  }

 private:
  struct Key {
    std::size_t hash;
    std::uint64_t time;
  };

  std::vector<Key> keys_;  ///< Oldest first.
};

}  // namespace ramen
