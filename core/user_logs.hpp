#pragma once

#include <memory>
#include <vector>

#include "core/fate_records.hpp"
#include "core/states.hpp"

namespace ramen {

/// The messages to a user that name one `device` and `app`. Every device that this address matches reads all of them.
struct UserLog : Log {
  UserLog(Totals& totals, bool is_internal, DeviceName name)
      : Log(totals, false, is_internal), address(std::move(name)) {}

  DeviceName address;
};

inline DeviceName address_of(const Message& message) {
  return {std::string(message.device()), std::string(message.app())};
}

/// Adds up the claims of a user's devices on a message, as it comes or in a replay.
class ClaimCount {
 public:
  ClaimCount(const Message& message, std::size_t lane) : message_(message), lane_(lane) {}

  /// For each device that the message's address matches.
  void add(const DeviceHead& head, bool is_offline) {
    if (is_offline && head.has_passed(message_.position, lane_)) ++passed_;
    if (message_.position <= head.created) return;
    has_device_ = true;
    if (is_offline && message_.position > head.passed[lane_]) ++behind_;
  }

  /// `listed` is how many of them list it. One that has passed it and does not has acknowledged it, so an ordinary ack
  /// need not be saved anywhere but in its own device's record.
  Claims claims(std::uint32_t listed, bool is_internal) const {
    return {behind_, listed, !has_device_, !is_internal && passed_ <= listed, message_.has_fallback()};
  }

 private:
  const Message& message_;
  std::size_t lane_;
  std::uint32_t behind_ = 0;
  std::uint32_t passed_ = 0;
  bool has_device_ = false;
};

/// The claims of a message that a saved log has as `member`.
inline Claims claims_of_member(Claims counted, const UserState::Member& member) {
  return {counted.behind, counted.listed, counted.waits && member.waits, counted.is_kept && member.is_kept,
          member.falls_back};
}

/// What is saved of a log.
UserState::Log state_of_log(const Log& log, const DeviceName& address);

/// One user's logs, and the dedup between them.
class UserLogs {
 public:
  using List = std::vector<std::unique_ptr<UserLog>>;

  /// What each takes, and what they take with none. The user is counted too, who may be there only for them.
  static constexpr std::size_t log_bytes = sizeof(UserLog) + 16;
  static constexpr std::size_t own_bytes = 256;

  UserLogs(Log::Totals& totals, bool is_internal);
  ~UserLogs();
  UserLogs(const UserLogs&) = delete;
  UserLogs& operator=(const UserLogs&) = delete;

  const List& list() const { return logs_; }
  UserLog* find(const DeviceName& address) const;
  UserLog& make(const DeviceName& address);
  LogEntry* find_entry(Position position) const;

  /// Each message looks through its user's logs, so past a bound the oldest that none of the `devices` reads overflows.
  template <class IsRead>
  UserLog& make_within_bound(const DeviceName& address, std::size_t devices, IsRead is_read, Time now,
                             Log::Observer& observer) {
    constexpr std::size_t most_unread = 1024;
    // A device reads its own address, and two that are wider; all read the widest.
    if (logs_.size() >= most_unread + 3 * devices + 1 && !find(address)) {
      const auto found =
          std::ranges::find_if(logs_, [&](const auto& log) { return !log->has_fallbacks() && !is_read(*log); });
      if (found == logs_.end()) return make(address);
      UserLog& oldest = **found;
      oldest.drop_all(now, observer);
      erase_empty([&](const UserLog& log) { return &log != &oldest; });
    }
    return make(address);
  }

  /// Adds a message to `log`. Under other addresses it replaces what has its key, for the devices that both are for.
  EntryRef append(UserLog& log, const MessageRef& stored, Claims claims, Log::Arrival arrival, Time now,
                  const Limits& limits, Log::Observer& observer);

  /// As `Log::apply`, in whichever log has the mail.
  EntryRef apply(const Message& note, Time now, Log::Observer& observer);

  /// With `is_new`, what is kept counts too.
  bool has_waiting_for(const DeviceName& name, bool is_new) const;

  /// Writes the state of the messages that `query` asks for, and that are there for a device yet to come, or for a
  /// fallback.
  void write_waiting(const FateQuery& query, Time now, FateWriter& out) const;

  /// Ends every claim, and removes the logs that no mailbox then refers to.
  void drop_claims();

  /// Whether a device that connects may have missed a message that overflowed while it waited, or was kept.
  bool owes_gap(const ConnectRequest& request, const DeviceProfile& profile, bool takes_waiting, Time now) const;

  /// For a `Log::Observer`.
  void note_gap(const Message& message, Fate fate, Claims ended) {
    if (fate != Fate::dropped) return;
    if (ended.waits) waiting_gap_until = std::max(waiting_gap_until, message.expires_at);
    if (ended.is_kept) kept_gap_until = std::max(kept_gap_until, message.expires_at);
  }

  /// Removes the empty logs for which `is_needed` is false.
  void erase_empty(const std::function<bool(const UserLog&)>& is_needed);

  UserState state(Position as_of) const;

  /// With no record, a replay would fall back again. So that stays until the message has surely left the store, which
  /// is soon after `time`, when its other users have fallen back too.
  void outlast_fallback(Time time) { keep_until = std::max(keep_until, time + std::chrono::minutes(10)); }

  Time keep_until;  ///< Its messages may linger in the store until then, and only its record says that they are done.
  Time waiting_gap_until;  ///< A message that was dropped while it waited for a device could have lived until then.
  Time kept_gap_until;     ///< The same for one that was kept for new devices.
  bool dirty = false;      ///< A replay on its record would not give what it holds.

  /// A message has been replaced for only some of its devices. Until those have taken note, its end would be their
  /// loss.
  bool has_partly_replaced = false;

 private:
  static std::size_t footprint_of(const UserLog& log) {
    return log_bytes + log.address.device.size() + log.address.app.size();
  }

  bool is_internal_;
  Log::Totals& totals_;
  List logs_;
};

}  // namespace ramen
