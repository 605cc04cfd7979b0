#pragma once

#include <algorithm>
#include <vector>

#include "core/encoding.hpp"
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

/// When the newest message came under each of a user's recent dedup keys. That message may have been acknowledged by
/// the time that an older one is forwarded.
class RecentKeys {
 public:
  /// Notes the message, unless it is a forward that comes too late for all its devices; gives whether it does.
  bool comes_late(const Message& message) {
    const auto find = [&](std::string_view device, std::string_view app) {
      const auto hash = stable_hash(joined_key({device, app, message.dedup_key()}));
      return std::pair(hash, std::ranges::find(keys_, hash, &Key::hash));
    };
    if (is_forwarded(message)) {
      for (const auto device : {message.device(), std::string_view()}) {
        for (const auto app : {message.app(), std::string_view()}) {
          if (const auto known = find(device, app).second; known != keys_.end() && message.id.high < known->time)
            return true;
        }
      }
    }
    const auto [hash, known] = find(message.device(), message.app());
    if (known != keys_.end()) keys_.erase(known);
    if (keys_.size() == most_keys) keys_.erase(keys_.begin());
    keys_.push_back({hash, message.id.high});
    return false;
  }

  bool empty() const { return keys_.empty(); }

  /// Adds what another gateway has noted.
  void merge(const RecentKeys& other) {
    for (const Key& key : other.keys_) {
      const auto known = std::ranges::find(keys_, key.hash, &Key::hash);
      known == keys_.end() ? keys_.push_back(key) : void(known->time = std::max(known->time, key.time));
    }
    std::ranges::sort(keys_, {}, &Key::time);
    if (keys_.size() > most_keys) keys_.erase(keys_.begin(), keys_.end() - most_keys);
  }

  friend void layout(auto& io, encoding::Is<RecentKeys> auto& recent) { io(recent.keys_); }

 private:
  static constexpr std::size_t most_keys = 32;

  struct Key {
    friend void layout(auto& io, encoding::Is<Key> auto& key) { io(key.hash, key.time); }

    std::uint64_t hash = 0;
    std::uint64_t time = 0;
  };

  std::vector<Key> keys_;  ///< Oldest first.
};

}  // namespace ramen
