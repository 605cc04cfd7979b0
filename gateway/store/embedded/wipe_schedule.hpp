#pragma once

#include <algorithm>

#include "core/time.hpp"

namespace ramen {

/// When to wipe deleted posts from the store's files. By then the shards have released them, and one wipe does for all
/// that were deleted meanwhile.
class WipeSchedule {
 public:
  void on_deleted(Time now) {
    next_ = std::min(next_, now + delay);
    last_deletion_ = now;
  }

  /// For when the shards have released all that they will.
  void hurry() {
    if (next_ != never) next_ = last_deletion_ = {};
  }

  /// Gives whether a wipe starts now. A post that has only just been deleted needs another.
  bool start_if_due(Time now) {
    if (now < next_) return false;
    next_ = last_deletion_ + delay > now ? now + delay : never;
    return is_under_way_ = true;
  }

  bool is_under_way() const { return is_under_way_; }

  /// Gives whether no other is owed.
  bool finish() {
    is_under_way_ = false;
    return next_ == never;
  }

 private:
  static constexpr std::chrono::seconds delay{10};

  Time next_ = never;
  Time last_deletion_;
  bool is_under_way_ = false;
};

}  // namespace ramen
