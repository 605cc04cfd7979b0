#pragma once

#include <functional>
#include <list>
#include <map>
#include <random>

#include "core/shared/sharing.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/base/join.hpp"
#include "gateway/base/serial_queues.hpp"
#include "gateway/store/shared/fate_keeper.hpp"
#include "gateway/store/shared/recipient_index.hpp"
#include "gateway/store/shared/storage.hpp"

namespace ramen::shared {

struct HeldDevice;

/// What a store needs of its loop. It has no thread or clock of its own, so a simulation can drive it step by step.
struct Host {
  std::function<Time()> now;
  std::function<Instant()> instant;
  std::function<void(std::function<void()>)> post;
};

struct Options {
  Shard::Options shard;
  Duration lease = std::chrono::seconds(90);  ///< After so long a silence, a loop's devices count as disconnected.
  bool waits_for_all = true;                  ///< Otherwise only high priority waits for a replica.
};

/// For how long a log that no one touches must last. Its devices renew it well before.
inline Duration log_lifetime(const Limits& limits, Duration lease) {
  return 2 * (std::max(limits.device_ttl, limits.ephemeral_ttl) + lease + longest_ttl(limits));
}

/// For a log that `is_lasting`.
inline constexpr Duration lasting_lifetime = std::chrono::years(100);

/// What has a user visited on time. Each tenth of a second has a name of its own, so none depends on an earlier one.
inline std::pair<Time, std::string> visit_on_agenda(Time time, std::string_view user) {
  const auto due = std::chrono::ceil<std::chrono::duration<std::int64_t, std::deci>>(time);
  return {due, fmt::format("fallback:{}:{}", due.time_since_epoch().count(), user)};
}

inline std::pair<Time, std::string> fallback_on_agenda(const Message& message, std::string_view user) {
  return visit_on_agenda(message.fallback_at() + fallback_grace, user);
}

inline Time forget_time(const DeviceProfile& profile, const Limits& limits) {
  return profile.last_used + (profile.ephemeral ? limits.ephemeral_ttl : limits.device_ttl);
}

/// Calls `done` with the first error of its steps, if there is any.
inline Join join_for(Done<Nothing> done) {
  return Join([done = std::move(done)](const std::optional<Error>& error) {
    done(error ? Result<Nothing>(*error) : Nothing());
  });
}

/// What the parts of one loop's shared store all use.
class Context {
 public:
  static constexpr std::size_t agendas = 8;

  /// A publish that has taken less than this was in step with any change of subscriptions: see `TopicSwitch`.
  static constexpr Duration switch_grace = std::chrono::milliseconds(100);

  Context(const Limits& given, Quotas& shared, const Options& chosen, Storage& store, Host own)
      : limits(given),
        quotas(shared),
        options(chosen),
        storage(store),
        host(std::move(own)),
        shard(limits, quotas, options.shard),
        sharing(shard),
        fates(storage, limits, host.now),
        random(options.shard.seed) {}

  static std::string agenda(std::size_t index) { return std::to_string(index % agendas); }
  static std::string agenda_of(std::string_view name) { return agenda(stable_hash(name) >> 16U); }

  /// The users that a loop has devices of. They are all due once it has died.
  static std::string agenda_of_loop(std::string_view loop) { return std::string("loop:").append(loop); }

  /// What is due later than an hour from now is found by the store's census, and takes no room on an agenda.
  void schedule(const std::string& log, std::optional<Time> due) const {
    if (due && *due < host.now() + std::chrono::hours(1))
      storage.schedule(agenda_of(log), log, *due, Storage::Move::earlier);
  }

  /// How often a connected device is saved, although nothing has changed.
  Duration renewal() const {
    return std::min<Duration>(log_lifetime(limits, options.lease) / 16, std::chrono::hours(1));
  }

  /// Whether holds that were last renewed then must be renewed now.
  bool are_holds_old(Time held_at) const { return held_at + log_lifetime(limits, options.lease) / 4 < host.now(); }

  bool is_memory_full() const { return quotas.resident_bytes() > limits.resident_bytes; }

  /// Lets in the user's next request: later if this one had large records, so that no user can keep the store busy.
  void finish_request(const std::string& user, std::size_t record_bytes) {
    constexpr std::size_t bytes_in_a_microsecond = 4;
    if (record_bytes < 128 * kib) return requests.finish(user);
    after(Duration(record_bytes / bytes_in_a_microsecond), [this, user] { requests.finish(user); });
  }

  /// Runs `task` at the first tick after `delay`.
  void after(Duration delay, std::function<void()> task) { delayed_.emplace(host.instant() + delay, std::move(task)); }

  void run_delayed() {
    for (const Instant now = host.instant(); !delayed_.empty() && delayed_.begin()->first <= now;)
      log::contain(delayed_.extract(delayed_.begin()).mapped());
  }

  template <class T>
  void answer_soon(Done<T> done, std::type_identity_t<Result<T>> result) const {
    host.post([done = std::move(done), result = std::move(result)]() mutable { done(std::move(result)); });
  }

  const Limits& limits;
  Quotas& quotas;
  const Options options;
  Storage& storage;
  const Host host;
  Shard shard;
  Shard::Sharing sharing;
  FateKeeper fates;
  RecipientIndex recipients{storage};
  std::mt19937_64 random;
  Interval takeover_lines{std::chrono::minutes(1)};
  SerialQueues turns;  ///< By user. A device comes to this loop, is saved and leaves only in its user's turn.

  /// By user. This loop's own requests wait here for the turn, so that a holder's saves and answers wait for one at
  /// most.
  SerialQueues requests;

  std::list<HeldDevice*> leavers;  ///< Those that have `left` logs, from before their first save on.

 private:
  std::multimap<Instant, std::function<void()>> delayed_;
};

inline Error no_room_for_mailbox() {
  return {Cause::store_full, "there is no room for another mailbox just now (--max-resident-bytes)"};
}

inline Error too_busy() {
  return {Status::too_many, "too_many_changes", "too many requests for this user are waiting"};
}

}  // namespace ramen::shared
