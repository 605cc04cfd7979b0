#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/mailbox.hpp"
#include "core/passed_over.hpp"
#include "core/retained_topics.hpp"

namespace ramen {

// What is saved of devices and logs. Any change to their encoding is a new format version.

/// All that an offline device is. Its pending messages are those of its logs after its positions, and those it lists.
struct DeviceState {
  /// A pending message that its positions have passed: one that was sent, as a rule.
  struct Item {
    Position position = 0;
    Seq seq = 0;  ///< 0 if it has no valid number.
    std::uint8_t lane = 0;
    bool ever_sent = false;
    bool has_default_ttl = false;
  };

  /// The items that are in one log: a topic's, or else that of one of the user's addresses.
  struct List {
    std::string topic;
    DeviceName address;
    std::vector<Item> items;
  };

  DeviceProfile profile;
  Position created = 0;         ///< It reads its user's logs from here on.
  std::vector<Position> since;  ///< The same for each of its topics.
  LanePositions passed{};       ///< Its position in all its logs, for each priority.
  Position as_of = 0;           ///< The last message that had come when this was written.
  std::vector<List> lists;
  Time lists_expire_at;  ///< All that it lists.
  Numbering numbering;
  std::uint64_t epoch = 0;
  std::uint64_t generation = 0;  ///< Of the run that wrote it.
  bool online = false;
  bool is_new = false;  ///< It has never connected.
  PassedOver passed_over;
};

/// The start of an encoded `DeviceState`: what a user's message needs, and is read without copying.
struct DeviceHead {
  bool matches(const DeviceName& address) const {
    return (address.device.empty() || address.device == device) && (address.app.empty() || address.app == app);
  }

  /// Whether it has acknowledged the message, or that has ended, unless it lists it.
  bool has_passed(Position position, std::size_t lane) const {
    return (position > created ? position <= passed[lane] : !is_new) && !passed_over.has(position, lane);
  }

  std::string_view device;
  std::string_view app;
  Position created = 0;
  LanePositions passed{};
  Time lists_expire_at = {};
  bool is_new = false;
  PassedOver passed_over = {};
};

/// What a topic's log on a shared store retains, at and below its topic.
struct RetainedState {
  bool has(Position position) const { return std::ranges::binary_search(members, position); }

  std::vector<Position> members;  ///< In order.
  RetainedLosses losses;
  Reach left_out;
  Time left_out_until;  ///< When those have all expired.
  Time forgotten_at;    ///< If it has no members.
};

/// A user's logs as of one position. With the messages after that, it gives them at any later one.
struct UserState {
  struct Member {
    ramen::Log::Arrival arrival() const {
      using enum ramen::Log::Arrival;
      return is_withdrawn ? withdrawn : is_replaced ? replaced : usual;
    }

    Position position = 0;
    bool waits = false;
    bool is_replaced = false;
    std::vector<DeviceName> replaced_for = {};
    bool is_withdrawn = false;
    bool is_kept = false;  ///< Unless a device has acknowledged it since.
    bool falls_back = false;
  };

  struct Log {
    const Member* find(Position position) const {
      const auto found = std::ranges::lower_bound(members, position, {}, &Member::position);
      return found == members.end() || found->position != position ? nullptr : &*found;
    }

    DeviceName address;
    LogMarks marks;
    std::vector<Member> members;  ///< In the order of their positions.
  };

  Position as_of = 0;
  Time waiting_gap_until;
  std::vector<Log> logs;
  Grants grants = {};
  Time kept_gap_until = {};
  std::optional<RetainedState> retained = {};  ///< Only in a topic's summary.
};

/// The positions that it lists in its user's logs, each with whether it was sent.
std::unordered_map<Position, bool> listed_of_user(const DeviceState& state);

/// A device may give this many numbers beyond its last saved one. A crash skips as many, so none is given twice.
inline constexpr Seq seq_block = Seq{1} << 20U;

/// For a state that was saved before so many crashes. Each run may have given a block of numbers, and voided any.
void void_numbers(DeviceState& state, std::uint64_t crashes);

/// For a device that was connected when its gateway ended, at `now` or before.
void note_vanished(DeviceState& state, Time now);

/// For one that was saved before the store lost something: it is owed a gap, and has a new epoch.
void reset_state(DeviceState& state, std::uint64_t salt);

/// Spreads a number's bits, for an epoch.
std::uint64_t scrambled(std::uint64_t value);

std::string encode_state(const DeviceState& state);
std::string encode_state(const UserState& state);
std::string encode_state(const LogMarks& marks);

// Each throws `encoding::Damaged`.
DeviceState decode_device(std::string_view bytes);
DeviceHead decode_head(std::string_view bytes);
UserState decode_user(std::string_view bytes);
LogMarks decode_marks(std::string_view bytes);

}  // namespace ramen
