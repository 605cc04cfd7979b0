#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "core/limits.hpp"
#include "core/message.hpp"
#include "core/text.hpp"

namespace ramen {

/// The messages that may have been committed after their publisher was told that the disk hangs. Those are the ones of
/// a commit that took so long, and of the next, which waited for it. A part of the gateway then gives them again.
class LateCommits {
 public:
  /// Call at the start of each commit, which is at least at each tick.
  void start(Time now, Duration max_ttl) {
    constexpr std::chrono::seconds long_commit{4};
    const bool follows_long_one = now - std::exchange(started_, now) >= long_commit;
    if (std::exchange(is_late_, follows_long_one) || follows_long_one) {
      for (const Key& key : last_) late_.emplace(key, now + max_ttl);
      std::erase_if(late_, [now](const auto& each) { return each.second <= now; });
    }
    last_.clear();
  }

  /// Notes a message that may be retried, unless it has been committed already; gives whether it has.
  bool is_repeat(const Publication& publication) {
    // One id may go to several recipients in turn, and to each once.
    const Message& message = *publication.message;
    const std::string_view recipient = publication.users.empty() ? message.topic() : publication.users.front();
    const Key key{message.id, TextHash()(recipient) + 3 * TextHash()(message.device()) + 5 * TextHash()(message.app())};
    if (late_.contains(key) || (is_late_ && std::ranges::count(last_, key) > 0)) return true;
    last_.push_back(key);
    return false;
  }

  void settle(bool committed) {
    if (!committed) last_.clear();
  }

 private:
  using Key = std::pair<MessageId, std::size_t>;

  Time started_ = never;
  bool is_late_ = false;
  std::vector<Key> last_;     ///< Of the last commit.
  std::map<Key, Time> late_;  ///< Each until it has surely expired.
};

}  // namespace ramen
