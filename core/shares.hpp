#pragma once

#include <algorithm>
#include <memory>
#include <string_view>

#include "core/limits.hpp"
#include "core/message.hpp"
#include "core/text.hpp"

// How what is scarce is divided, so that no user and no low priority can take all of it.
namespace ramen {

inline std::size_t user_share_of(std::size_t bytes) {
  return bytes / 8;
}

/// For connections and rooms: `most`, but never more than a quarter of `all`.
inline std::size_t user_share_of(std::size_t all, std::size_t most) {
  return std::clamp<std::size_t>(all / 4, 1, most);
}

/// How full a message may make a store of `all` bytes. The rest is kept for those of a higher priority.
inline std::size_t stored_bytes_for(Priority priority, std::size_t all) {
  return priority == Priority::high ? all : all - all / (priority == Priority::medium ? 10 : 4);
}

/// How full a store of `all` bytes may be made by a user whose subscriptions take `bytes`. The usual few may use half
/// of what is kept for high priority, so that a device can still come for such a message.
inline std::size_t stored_bytes_for_subscriptions(std::size_t bytes, std::size_t all) {
  return bytes <= 64 * kib ? all - all / 20 : stored_bytes_for(Priority::low, all);
}

/// What some messages take of the store, with their entries.
struct Usage {
  void add(const Usage& other) {
    all += other.all;
    payloads += other.payloads;
  }

  void remove(const Usage& other) {
    all -= other.all;
    payloads -= other.payloads;
  }

  /// Once either limit is half used, the topics' messages that one user has yet to acknowledge are held to this.
  bool passes_quarter(const Limits& limits) const {
    return all > limits.stored_bytes / 4 || all - payloads > limits.resident_bytes / 4;
  }

  std::size_t all = 0;
  std::size_t payloads = 0;
};

/// The most that may be held of what is both stored and resident.
inline std::size_t most_index_bytes(const Limits& limits) {
  return std::min(limits.stored_bytes, limits.resident_bytes);
}

inline std::size_t all_subscription_bytes(const Limits& limits) {
  return most_index_bytes(limits) / 2;
}

/// The most that one user's subscriptions may take.
inline std::size_t user_subscription_bytes(const Limits& limits) {
  return std::min(user_share_of(most_index_bytes(limits)), 8 * mib);
}

/// A `Share` for each user who has something: it is kept while someone holds it, or its `used()` is not 0.
template <class Share>
class Shares {
 public:
  /// `arguments` are for making it, if the user has none.
  template <class... Arguments>
  std::shared_ptr<Share> of(std::string_view user, Arguments&&... arguments) {
    if (const auto found = by_user_.find(user); found != by_user_.end()) return found->second;
    if (by_user_.size() >= sweep_at_size_) {
      std::erase_if(by_user_,
                    [](const auto& each) { return each.second.use_count() == 1 && each.second->used() == 0; });
      sweep_at_size_ = std::max<std::size_t>(1024, 2 * by_user_.size());
    }
    return by_user_.emplace(user, std::make_shared<Share>(std::forward<Arguments>(arguments)...)).first->second;
  }

 private:
  TextMap<std::shared_ptr<Share>> by_user_;
  std::size_t sweep_at_size_ = 1024;
};

}  // namespace ramen
