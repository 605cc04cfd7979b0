#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "core/principal.hpp"

namespace ramen {

/// Shuts a user out. It names the user, and any token, as `TokenIdentity` does.
struct Revocation {
  /// It only closes the user's sockets in the rooms at or below `topic`, so it need not last.
  bool is_for_rooms() const { return !topic.empty(); }

  /// A later one with the same takes its place.
  std::string key() const;

  std::uint64_t user = 0;
  std::uint64_t token = 0;  ///< With none, it is for all that were issued before `time`, and for all open streams.
  Time time = {};
  std::string topic = {};
};

std::string encode_revocation(const Revocation& revocation);

/// Throws `encoding::Damaged`.
Revocation decode_revocation(std::string_view bytes);

/// All that a gateway knows of. Any thread may call it.
class Revocations {
 public:
  /// How long one for rooms is kept.
  static constexpr Duration rooms_time = std::chrono::hours(1);

  /// Gets the users whose streams must be checked; with none, all must be.
  using Listener = std::function<void(const std::vector<std::uint64_t>& users)>;

  explicit Revocations(std::size_t most) : most_(most) {}

  /// Before other threads run.
  void on_change(Listener listener) { listener_ = std::move(listener); }

  /// Likewise. It is given what `finish_check` is, after the changes that the check has brought.
  void on_check(std::function<void(std::optional<Time>)> listener) { check_listener_ = std::move(listener); }

  /// Throws if it would be one too many.
  void check_room_for(const Revocation& revocation) const;
  void add(std::span<const Revocation> revocations);

  /// How many calls the listener has had or is about to have. It rises as soon as a revocation is known.
  std::uint64_t changes() const { return changes_; }

  /// Those that last.
  std::vector<Revocation> all() const;
  std::size_t size() const;

  bool refuses(const TokenIdentity& token) const;

  /// Whether a stream that was admitted then must end. `topic` is its room's, if it is in one.
  bool ends_stream(std::uint64_t user, Time admitted_at, std::string_view topic) const;

  // Where other gateways revoke too, what is known here holds only for a second after the store was asked.

  void expect_checks() { checked_at_ = Time(); }
  bool has_been_checked() const { return checked_at_.load() != Time(); }
  bool is_current(Time now) const { return is_current(checked_at_, now); }
  static bool is_current(Time checked_at, Time now);

  /// With a time, all that the store had then has been added. With none, the check has failed.
  void finish_check(std::optional<Time> started_at);

  /// Calls `then`, on any thread, when the next check has finished. False, with no call, if the last one failed.
  bool after_next_check(std::function<void()> then);

 private:
  struct Key {
    bool operator==(const Key&) const = default;
    std::uint64_t user;
    std::uint64_t token;
  };
  struct KeyHash {
    std::size_t operator()(const Key& key) const noexcept { return key.user + 3 * key.token; }
  };

  struct ByUserAndTime {
    bool operator()(const Revocation* a, const Revocation* b) const {
      return std::tie(a->user, a->time, a->topic) < std::tie(b->user, b->time, b->topic);
    }
  };

  bool add_one(const Revocation& revocation);
  Time time_of(Key key) const;

  const std::size_t most_;
  Listener listener_;
  std::function<void(std::optional<Time>)> check_listener_;
  std::atomic<Time> checked_at_ = never;
  std::atomic<std::uint64_t> changes_ = 0;

  mutable std::mutex mutex_;  ///< Guards all below.
  std::unordered_map<Key, Time, KeyHash> times_;
  std::deque<Revocation> for_rooms_;  ///< Oldest first.
  std::set<const Revocation*, ByUserAndTime> for_rooms_by_user_;
  std::vector<std::function<void()>> waiters_;
  bool has_check_failed_ = false;
};

}  // namespace ramen
