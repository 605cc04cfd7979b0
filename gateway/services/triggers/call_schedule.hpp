#pragma once

#include <cstdint>
#include <deque>
#include <map>

#include "gateway/base/clock.hpp"
#include "gateway/net/http_client.hpp"

namespace ramen {

/// Decides when each of a rule's calls is made: so many at a time, and each again while it fails in a way that may
/// pass. It has no socket or clock.
class CallSchedule {
 public:
  using CallId = std::uint64_t;

  struct Next {
    enum class Kind : std::uint8_t { start, superseded, expired };

    CallId id;
    Kind kind;  ///< Unless it is to start, the call has ended.
  };

  /// The most that `Retry-After` can ask for.
  static constexpr std::chrono::seconds longest_pause{60};

  void set_concurrency(std::size_t most) { concurrency_ = most; }

  /// `is_superseded` is asked before each retry.
  CallId add(Time deadline, std::function<bool()> is_superseded);

  /// What to do now, if anything. Deadlines are by the wall clock, and waits are not.
  std::optional<Next> next(Instant now, Time wall_time);

  /// Takes the answer to a call that has started, and gives whether it will be tried again.
  bool on_answer(CallId id, const HttpAnswer& answer, Instant now);

 private:
  struct Entry {
    CallId id;
    Time deadline;
    std::function<bool()> is_superseded;
    unsigned failures = 0;
  };

  std::size_t concurrency_ = 1;
  CallId last_id_ = 0;
  std::deque<Entry> ready_;
  std::map<CallId, Entry> running_;
  std::multimap<Instant, Entry> backing_off_;
  Instant paused_until_;  ///< As `Retry-After` asked.
};

}  // namespace ramen
